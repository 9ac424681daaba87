package dev.cordon.sandbox.tools;

import dev.cordon.sandbox.SandboxProvider;
import dev.cordon.sandbox.core.Sandboxes;
import java.util.Map;

/** Fits the tools to a backend that runs only WebAssembly. */
final class WithoutShell {
  private WithoutShell() {}

  /** Asks no backend, so that building the tools still starts nothing. */
  static boolean isNeededBy(SandboxProvider provider) {
    return provider instanceof Sandboxes sandboxes && !sandboxes.hasShell();
  }

  static void adapt(Map<String, Tool> tools) {
    tools.remove("run_command");
    if (tools.containsKey("change_directory")) {
      ProcessTools.all().forEach(tool -> tools.remove(tool.name()));
    }
    tools.put("run_code", BasicTools.runCodeInWebAssembly());
  }
}
