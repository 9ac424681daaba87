package dev.cordon.sandbox.tools;

import dev.cordon.sandbox.SandboxException;
import dev.cordon.sandbox.SandboxSession;
import dev.cordon.sandbox.internal.Require;
import dev.cordon.sandbox.internal.Text;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** The tools on offer, and what they keep for each open session. */
final class Toolbox {
  private final Map<String, Tool> tools = new LinkedHashMap<>();
  private final Map<String, Workbench> benches = new ConcurrentHashMap<>();
  private final boolean coding;
  private final boolean desktop;
  private final int tokenBudget;
  private final boolean hasShell;

  Toolbox(Set<Toolset> toolsets, boolean hasShell, List<CustomTool> own, int tokenBudget) {
    this.tokenBudget = tokenBudget;
    this.hasShell = hasShell;
    coding = toolsets.contains(Toolset.CODING);
    desktop = toolsets.contains(Toolset.DESKTOP);
    if (desktop && !hasShell) {
      throw new SandboxException(
          SandboxException.Code.UNSUPPORTED,
          "WebAssembly cannot have a desktop. Leave out the desktop toolset, or put a backend with"
              + " a kernel first, such as gVisor or Docker.");
    }
    BasicTools.all(coding, hasShell).forEach(this::add);
    if (coding) {
      EditTools.all().forEach(this::add);
      SearchTools.all().forEach(this::add);
    }
    if (coding && hasShell) {
      ProcessTools.all().forEach(this::add);
    }
    if (desktop) {
      DesktopTools.all().forEach(this::add);
    }
    own.forEach(tool -> add(tool.asTool()));
  }

  private void add(Tool tool) {
    Require.that(
        tools.putIfAbsent(tool.name(), tool) == null,
        "There are two tools named " + tool.name() + ". Give yours another name.");
  }

  List<ToolDefinition> definitions(@Nullable PolicySummary summary) {
    String policy = summary == null ? PolicySummary.UNKNOWN : summary.describe();
    String functions = summary == null ? "" : summary.describeFunctions(hasShell);
    return tools.values().stream()
        .map(tool -> tool.definition(tool.name().equals("run_code") ? policy + functions : policy))
        .toList();
  }

  /** Checks a call, and returns its work. */
  Function<SandboxSession, Report> prepare(
      Conversation conversation, String name, Map<String, ?> given) {
    Tool tool = tools.get(name);
    if (tool == null) {
      throw Require.invalid(
          "There is no tool " + Text.quote(name) + ". The tools are " + tools.keySet() + ".");
    }
    Tool.Action action = tool.prepare().apply(new Arguments(tool, given));
    return session -> {
      Workbench bench = bench(conversation, session);
      Report report = action.run(bench);
      bench.reported(report.files());
      return report;
    };
  }

  /** Adds what these tools have lost to the notice that a session is a new one. */
  String afterReopening(String notice) {
    String lost = desktop ? notice + " Take a screenshot before you use the desktop." : notice;
    return coding
        ? lost
            + " The working directory is /workspace, and no name from start_process is known any"
            + " more."
        : lost;
  }

  private Workbench bench(Conversation conversation, SandboxSession session) {
    String id = session.id();
    Workbench fresh = new Workbench(conversation, session, tokenBudget);
    Workbench known = benches.putIfAbsent(id, fresh);
    if (known != null) {
      return known;
    }
    session.onEnd(report -> benches.remove(id));
    return fresh;
  }
}
