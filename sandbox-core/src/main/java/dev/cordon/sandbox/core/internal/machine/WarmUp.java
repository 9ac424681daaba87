package dev.cordon.sandbox.core.internal.machine;

import dev.cordon.sandbox.CodeResult;
import dev.cordon.sandbox.Command;
import dev.cordon.sandbox.SandboxException;
import dev.cordon.sandbox.SandboxException.Code;
import dev.cordon.sandbox.Snippet;
import dev.cordon.sandbox.core.internal.backend.RuntimeDriver;
import dev.cordon.sandbox.core.internal.engine.Workload;
import dev.cordon.sandbox.internal.Text;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.stream.Collectors;

/**
 * What a machine runs before it waits in a pool. It has no session yet, so none of it is recorded.
 */
final class WarmUp {
  private WarmUp() {}

  static void run(
      Workload workload,
      List<String> imports,
      Optional<RuntimeDriver> runtime,
      Duration commandTimeout) {
    if (!imports.isEmpty()) {
      importAll(workload, imports);
    }
    // The first of anything is slow in a new kernel. It also shows that the machine works.
    if (runtime.isEmpty()) {
      workload
          .launch(Command.shell("exec true").build(), false, commandTimeout, unrecorded -> {})
          .waitFor();
      return;
    }
    CodeResult result = runCode(workload, runtime.get().warmUp());
    if (!result.succeeded()) {
      throw new SandboxException(
          Code.START_FAILED, "It could not run code. " + result.explanation());
    }
  }

  private static void importAll(Workload workload, List<String> imports) {
    String code =
        imports.stream()
            .map(module -> "__import__('" + module + "');")
            .collect(Collectors.joining());
    CodeResult result = runCode(workload, Snippet.python(code).build());
    if (!result.succeeded()) {
      String why = result.error().map(Object::toString).orElse(result.explanation());
      throw new SandboxException(
          Code.START_FAILED, "It could not import " + imports + ": " + Text.quote(why) + ".");
    }
  }

  private static CodeResult runCode(Workload workload, Snippet snippet) {
    return workload.runCode(snippet, SupervisedMachine.TIME_TO_BOOT, () -> unrecorded -> {});
  }
}
