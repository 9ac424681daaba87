package dev.cordon.sandbox.core.internal.interpreter;

import dev.cordon.sandbox.CodeResult;
import dev.cordon.sandbox.FileInfo;
import dev.cordon.sandbox.SandboxException;
import dev.cordon.sandbox.SandboxException.Code;
import dev.cordon.sandbox.SandboxSession;
import dev.cordon.sandbox.Snippet;
import dev.cordon.sandbox.core.internal.Threads;
import dev.cordon.sandbox.core.internal.channel.Message;
import dev.cordon.sandbox.core.internal.guest.Commands;
import dev.cordon.sandbox.core.internal.guest.GuestFiles;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Executor;
import java.util.concurrent.Semaphore;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** A session's interpreters, one for each language and context, started when first needed. */
public final class Interpreters {
  private static final int MOST = 32;
  private static final int ALL_CALLS = Integer.MAX_VALUE;

  private record Key(Snippet.Language language, String context) {}

  /** Calls take turns, and a turn lasts until the cell is over even if its caller has gone. */
  private static final class Seat {
    final Semaphore turn = new Semaphore(1, true);
    @Nullable Interpreter interpreter;
    boolean lostState;
    boolean leftOutOfSnapshot;
    boolean closed;
  }

  private final Commands commands;
  private final GuestFiles files;
  private final boolean builtIn;

  private final Supplier<Map<String, String>> environment;
  private final Map<Key, Seat> seats = new HashMap<>();
  // A call holds one permit and a snapshot all. No lock, since a call may end on another thread.
  private final Semaphore calls = new Semaphore(ALL_CALLS, true);

  /** With {@code builtIn}, the machine has interpreters of its own, and is sent none. */
  public Interpreters(
      Commands commands,
      GuestFiles files,
      Supplier<Map<String, String>> environment,
      boolean builtIn) {
    this.builtIn = builtIn;

    this.commands = commands;
    this.files = files;

    this.environment = environment;
  }

  public CodeResult run(Snippet snippet, Duration timeout, Supplier<Consumer<CodeResult>> onStart) {
    Seat seat = takeTurn(snippet);
    Cell cell = new Cell(snippet, commands.limits(), commands.newOutcome(), commands.heap());
    Runnable endTurn =
        () -> {
          cell.close();
          calls.release();
          seat.turn.release();
        };
    CompletableFuture<CodeResult> result;
    try {
      // The sandbox then wakes while the call is being recorded.
      living(seat).ifPresent(Interpreter::mark);
      Consumer<CodeResult> onEnd = onStart.get();
      Optional<Interpreter> living = living(seat);
      // Starting an interpreter may wait for the guest, which an interrupt must not cut short.
      result =
          CompletableFuture.completedFuture(living)
              .thenComposeAsync(
                  known -> run(seat, known, cell, snippet, timeout, onEnd),
                  living.isPresent() ? Runnable::run : Threads.POOL);
    } catch (RuntimeException | Error e) {
      result = CompletableFuture.failedFuture(e);
    }
    try {
      CodeResult finished = result.whenComplete((value, failure) -> endTurn.run()).get();
      Throwable failure = cell.listenerFailure();
      if (failure != null) {
        throw new SandboxException(
            Code.IO_FAILED, "Failed passing on the code's output: " + failure, failure);
      }
      return finished;
    } catch (InterruptedException e) {
      cell.abandoned.complete(true);
      throw Threads.interrupted("waiting for code, which is being stopped");
    } catch (ExecutionException e) {
      if (e.getCause() instanceof SandboxException cause) {
        // A new one, so that its stack trace is the caller's.
        throw new SandboxException(cause.code(), cause.getMessage(), cause.getCause());
      }
      throw new IllegalStateException(e.getCause());
    }
  }

  /** Returns once the cell is over, or the caller is interrupted. */
  private CompletableFuture<CodeResult> run(
      Seat seat,
      Optional<Interpreter> living,
      Cell cell,
      Snippet snippet,
      Duration timeout,
      Consumer<CodeResult> onEnd) {
    Commands.Watch watch = commands.watch(cell.outcome);
    try {
      Map<String, String> bound = environment.get();
      cell.outcome.given(bound);
      Interpreter interpreter =
          living.orElseGet(() -> start(seat, snippet.language(), bound, cell));
      interpreter.run(cell, snippet.code(), timeout, bound);
      // What waits for the guest runs on the pool, so that an interrupt leaves nothing unrecorded.
      Executor ending = cell.awaitPlainEnd() ? Runnable::run : Threads.POOL;
      return cell.over
          .thenApplyAsync(over -> finish(seat, interpreter, cell, onEnd), ending)
          .whenComplete((value, failure) -> watch.close());
    } catch (RuntimeException | Error e) {
      watch.close();
      throw e;
    }
  }

  private CodeResult finish(
      Seat seat, Interpreter interpreter, Cell cell, Consumer<CodeResult> onEnd) {
    OptionalLong began = interpreter.finish(cell);
    commands.catchUp();
    cell.diagnose();
    CodeResult result =
        cell.result(
            began.isPresent() && !cell.leftFilesAlone()
                ? changedSince(began.getAsLong())
                : List.of(),
            interpreter.hasRun(),
            tellOfLoss(seat));
    onEnd.accept(result);
    return result;
  }

  private static Optional<Interpreter> living(Seat seat) {
    synchronized (seat) {
      return Optional.ofNullable(seat.interpreter).filter(Interpreter::isAlive);
    }
  }

  private List<FileInfo> changedSince(long nanos) {
    try {
      return files.changedSince(nanos);
    } catch (SandboxException e) {
      // The session has ended or the workload broke the workspace. The code's result still stands.
      return List.of();
    }
  }

  private Seat takeTurn(Snippet snippet) {
    while (true) {
      Seat seat = seat(new Key(snippet.language(), snippet.context()));
      acquire(seat.turn, 1, "the interpreter to finish earlier code");
      boolean isTaken = false;
      try {
        acquire(calls, 1, "a snapshot to be saved");
        synchronized (seat) {
          isTaken = !seat.closed;
        }
        if (isTaken) {
          return seat;
        }
        calls.release();
      } finally {
        if (!isTaken) {
          seat.turn.release();
        }
      }
    }
  }

  private static void acquire(Semaphore semaphore, int permits, String awaited) {
    try {
      semaphore.acquire(permits);
    } catch (InterruptedException e) {
      throw Threads.interrupted("waiting for " + awaited);
    }
  }

  /** Refuses a new interpreter in a session that has this many. */
  public static void requireRoom(int count) {
    if (count >= MOST) {
      throw new SandboxException(
          Code.LIMIT_EXCEEDED,
          "The session has "
              + MOST
              + " interpreters already. Call closeContext on one that is done.");
    }
  }

  private synchronized Seat seat(Key key) {
    if (!seats.containsKey(key)) {
      requireRoom(seats.size());
    }
    return seats.computeIfAbsent(key, unused -> new Seat());
  }

  private Interpreter start(
      Seat seat, Snippet.Language language, Map<String, String> bound, Cell first) {
    synchronized (seat) {
      seat.lostState |= seat.interpreter != null && seat.interpreter.hasRun();
      if (seat.leftOutOfSnapshot) {
        first.leftOutOfSnapshot();
      }
      seat.leftOutOfSnapshot = false;
      Interpreter interpreter =
          new Interpreter(
              commands, builtIn ? Launch.builtIn(language) : Launch.of(language), bound, first);
      interpreter.watch();
      interpreter.mark();
      seat.interpreter = interpreter;
      return interpreter;
    }
  }

  private static boolean tellOfLoss(Seat seat) {
    synchronized (seat) {
      boolean lost = seat.lostState;
      // A replacement that did not come up has told nobody who can use the news.
      seat.lostState &= seat.interpreter == null || !seat.interpreter.hasRun();
      if (seat.closed && seat.interpreter != null) {
        seat.interpreter.close();
      }
      return lost;
    }
  }

  /**
   * Waits until no cell is running, and holds new ones back while the action has their description.
   */
  public <T> T betweenCalls(Function<List<Message>, T> action) {
    int free = calls.availablePermits();
    if (commands.lifecycle().state() == SandboxSession.State.PAUSED
        && free > 0
        && free < ALL_CALLS) {
      throw new SandboxException(
          Code.PAUSED,
          "The session was paused in the middle of some code. Resume it before saving it.");
    }
    acquire(calls, ALL_CALLS, "the interpreters to finish");
    try {
      Map<Key, Seat> all;
      synchronized (this) {
        all = Map.copyOf(seats);
      }
      return action.apply(
          all.entrySet().stream()
              .map(entry -> describe(entry.getKey(), entry.getValue()))
              .toList());
    } finally {
      calls.release(ALL_CALLS);
    }
  }

  private static Message describe(Key key, Seat seat) {
    Message saved =
        Message.of("interpreter")
            .with("language", key.language.name())
            .with("context", key.context);
    synchronized (seat) {
      Interpreter interpreter = seat.interpreter;
      boolean hasState = interpreter != null && interpreter.hasRun();
      // Node can neither seed its generator of keys again nor learn of a new authority.
      if (interpreter != null
          && hasState
          && interpreter.isAlive()
          && key.language != Snippet.Language.JAVASCRIPT) {
        interpreter.save(saved);
      } else if (hasState || seat.lostState) {
        saved.with("lost", 1);
      }
    }
    return saved;
  }

  /** Takes over what {@link #betweenCalls} described, in a copy of that sandbox. */
  public void restore(Message saved) {
    Seat seat =
        seat(new Key(Snippet.Language.valueOf(saved.text("language")), saved.text("context")));
    synchronized (seat) {
      seat.lostState = saved.has("lost");
      seat.leftOutOfSnapshot = seat.lostState;
      if (saved.has("task")) {
        seat.interpreter = new Interpreter(commands, saved);
        seat.interpreter.watch();
      }
    }
  }

  public void closeContext(String name) {
    for (Snippet.Language language : Snippet.Language.values()) {
      Seat seat;
      synchronized (this) {
        seat = seats.remove(new Key(language, name));
      }
      if (seat != null) {
        synchronized (seat) {
          seat.closed = true;
          if (seat.interpreter != null) {
            seat.interpreter.close();
          }
        }
      }
    }
  }
}
