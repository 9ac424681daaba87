package dev.cordon.sandbox.testkit;

import dev.cordon.sandbox.CodeError;
import dev.cordon.sandbox.core.internal.function.Invocation;
import dev.cordon.sandbox.core.internal.function.Reply;
import java.util.List;
import java.util.function.Consumer;

/** One call of a host function by a script. */
@SuppressWarnings("ArrayRecordComponent")
record FunctionStep(
    Run run, String name, byte[] arguments, boolean goOn, Consumer<String> onResult) {

  /** Plays as a {@link Run.Step}. A wait for the rate limit is a pause like any other. */
  boolean begin() {
    Invocation call = run.sandbox.session().functions().begin();
    if (call.delay().isZero()) {
      return make(call);
    }
    run.insert(List.of(unused -> make(call)));
    return run.pause(run.lag().plus(call.delay()), true);
  }

  private boolean make(Invocation call) {
    Reply reply;
    try (call) {
      call.add(arguments, 0, arguments.length);
      reply = run.during(() -> call.run(name), call::cancel);
    }
    if (Thread.currentThread().isInterrupted()) {
      // Whoever waits for the run now stops it.
      return run.pause(null, false);
    }
    if (reply.status() == Reply.Status.OK) {
      onResult.accept(reply.text());
    } else if (!goOn) {
      run.stumble(CodeError.of("HostFunctionError", name + ": " + reply.text(), ""), null);
    }
    return true;
  }
}
