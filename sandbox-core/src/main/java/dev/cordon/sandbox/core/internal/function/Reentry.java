package dev.cordon.sandbox.core.internal.function;

import dev.cordon.sandbox.CodeResult;
import dev.cordon.sandbox.Snippet;
import dev.cordon.sandbox.internal.Require;
import dev.cordon.sandbox.internal.Text;
import java.util.List;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.function.Supplier;

/** Keeps a handler that uses its own session from waiting for the code that waits for it. */
public final class Reentry {
  final Set<Thread> handlers = ConcurrentHashMap.newKeySet();
  private final Queue<List<Object>> running = new ConcurrentLinkedQueue<>();

  /** Runs code. Handlers take turns with each other, but not with the application's own calls. */
  public CodeResult run(Snippet snippet, Supplier<CodeResult> code) {
    List<Object> interpreter = List.of(snippet.language(), snippet.context());
    if (handlers.contains(Thread.currentThread())) {
      Require.that(
          !running.contains(interpreter),
          "The context "
              + Text.quote(snippet.context())
              + " is running code that may be waiting for this handler. Use another context.");
      return code.get();
    }
    running.add(interpreter);
    try {
      return code.get();
    } finally {
      running.remove(interpreter);
    }
  }

  public void requireMayAwaitCode() {
    Require.that(
        !handlers.contains(Thread.currentThread()) || running.isEmpty(),
        "This would wait for code that may be waiting for this handler. Do it once that code"
            + " ends.");
  }
}
