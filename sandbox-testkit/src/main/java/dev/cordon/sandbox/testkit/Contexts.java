package dev.cordon.sandbox.testkit;

import dev.cordon.sandbox.CodeResult;
import dev.cordon.sandbox.SandboxException;
import dev.cordon.sandbox.SandboxException.Code;
import dev.cordon.sandbox.Snippet;
import java.util.HashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** A session's interpreters: whose turn it is in each, and whether it has lost its state. */
final class Contexts {
  private static final int MOST = 32;

  private record Key(Snippet.Language language, String context) {}

  private final Machine machine;
  private final Map<Key, CodeRun> latest = new HashMap<>();

  Contexts(Machine machine) {
    this.machine = machine;
  }

  CodeResult run(Call call, Snippet snippet) {
    Key key = new Key(snippet.language(), snippet.context());
    CodeRun run;
    synchronized (machine.lock) {
      CodeRun previous = awaitTurn(key);
      if (previous == null && latest.size() >= MOST) {
        throw new SandboxException(
            Code.LIMIT_EXCEEDED,
            "The session has "
                + MOST
                + " interpreters already. Call closeContext on one that is done.");
      }
      run =
          new CodeRun(machine, call, snippet, previous != null && previous.killedItsInterpreter());
      latest.put(key, run);
    }
    return run.run();
  }

  /** Returns the context's last run, once it is over. */
  private @Nullable CodeRun awaitTurn(Key key) {
    try {
      while (!Thread.interrupted()) {
        machine.useAwake();
        CodeRun previous = latest.get(key);
        if (previous == null || previous.isOver()) {
          return previous;
        }
        machine.lock.wait();
      }
    } catch (InterruptedException e) {
      // Reported below.
    }
    throw Machine.interrupted("waiting for the interpreter");
  }

  void close(String context) {
    for (Snippet.Language language : Snippet.Language.values()) {
      CodeRun run = latest.remove(new Key(language, context));
      if (run != null) {
        run.finish(Fate.killed(9, null));
      }
    }
  }
}
