package dev.cordon.sandbox.core.internal.interpreter;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.cordon.sandbox.CodeError;
import dev.cordon.sandbox.CodeOutput;
import dev.cordon.sandbox.CodeResult;
import dev.cordon.sandbox.ExecResult;
import dev.cordon.sandbox.FileInfo;
import dev.cordon.sandbox.Limit;
import dev.cordon.sandbox.Limits;
import dev.cordon.sandbox.Snippet;
import dev.cordon.sandbox.core.internal.HeapBudget;
import dev.cordon.sandbox.core.internal.channel.Message;
import dev.cordon.sandbox.core.internal.guest.HeadAndTail;
import dev.cordon.sandbox.core.internal.guest.Outcome;
import dev.cordon.sandbox.core.internal.guest.TextListener;
import dev.cordon.sandbox.internal.Text;
import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Gathers what one call prints and displays, and what befalls it, and makes the result of it. */
public final class Cell implements AutoCloseable {
  private static final int MOST_OUTPUTS = 1000;
  private static final int MOST_FORMS = 32;
  private static final int COST_OF_A_FORM = 400;
  // Whatever others have taken of the heap budget, a small value still comes back.
  private static final int FREE = 64 << 10;
  private static final int LONGEST_ERROR = 64 * 1024;
  private static final Pattern MIME_TYPE = Pattern.compile("[\\w.+-]{1,100}/[\\w.+-]{1,100}");

  final Outcome outcome;
  final boolean hasListeners;
  final CompletableFuture<Boolean> begun = new CompletableFuture<>();
  final CompletableFuture<Boolean> over = new CompletableFuture<>();

  private final Snippet.Language language;
  private final Limits limits;
  private final HeapBudget.Account heap;
  private volatile boolean leftFilesAlone;
  private final Printed stdout;
  private final Printed stderr;
  private final CodeResult.Builder result = CodeResult.builder();
  private long roomForOutputs;
  private long kept;
  private int outputs;
  private boolean variablesUnsaved;
  private int streamsOpen = 2;
  private @Nullable CodeError error;
  private @Nullable Duration timedOutAfter;
  private @Nullable ExecResult death;
  private boolean garbled;
  private boolean leftOutOfSnapshot;
  private volatile @Nullable Throwable listenerFailure;

  /** One stream. Only its own pump adds to it. */
  public final class Printed {
    private final HeapBudget.Account heap;
    private final HeadAndTail kept;
    private final TextListener listener;
    private volatile boolean ended;

    private Printed(Optional<Consumer<String>> listener, HeapBudget budget) {
      heap = budget.open();
      kept = new HeadAndTail(limits.output(), heap);
      this.listener = new TextListener(listener);
    }

    /** Returns false, and takes nothing, once the call has ended. */
    public boolean add(byte[] bytes, int length) {
      if (ended) {
        return false;
      }
      kept.add(bytes, length);
      tell(() -> listener.add(bytes, length));
      return true;
    }

    void end() {
      if (!ended) {
        ended = true;
        tell(listener::finish);
        streamEnded();
      }
    }

    private void tell(Runnable call) {
      try {
        if (listenerFailure == null) {
          call.run();
        }
      } catch (RuntimeException | Error e) {
        listenerFailure = e;
        abandoned.complete(true);
      }
    }
  }

  /** Completes when nobody wants the result any more. */
  final CompletableFuture<Boolean> abandoned = new CompletableFuture<>();

  public Cell(Snippet snippet, Limits limits, Outcome outcome, HeapBudget budget) {
    this.language = snippet.language();
    this.limits = limits;
    this.outcome = outcome;
    outcome.given(snippet.code());
    hasListeners = snippet.onStdout().isPresent() || snippet.onStderr().isPresent();
    heap = budget.open();
    stdout = new Printed(snippet.onStdout(), budget);
    stderr = new Printed(snippet.onStderr(), budget);
    roomForOutputs = Math.max(limits.output(), Records.LARGEST_MESSAGE);
  }

  public Printed stdout() {
    return stdout;
  }

  public Printed stderr() {
    return stderr;
  }

  /** Returns whether the interpreter has said that no file of the workspace changed. */
  boolean leftFilesAlone() {
    return leftFilesAlone;
  }

  /**
   * Waits until it is over, and returns whether that leaves nothing to ask of the guest. An
   * interrupt ends the wait, and is passed on.
   */
  boolean awaitPlainEnd() {
    try {
      over.get();
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      return false;
    } catch (ExecutionException e) {
      throw new AssertionError("A cell never fails to be over.", e);
    }
    synchronized (this) {
      return leftFilesAlone && error == null && !wasStopped();
    }
  }

  /** Takes one of the interpreter's messages. */
  public void hear(Message message) {
    switch (message.kind()) {
      case "begun" -> begun.complete(true);
      case "display", "value" -> display(message);
      case "done" -> {
        leftFilesAlone = message.has("unchanged");
        done(message);
        stdout.end();
      }
      default -> throw message.unexpected();
    }
  }

  private synchronized void display(Message message) {
    List<byte[]> types = message.all("type");
    List<byte[]> contents = message.all("content");
    if (types.size() != contents.size()) {
      throw message.unexpected();
    }
    Map<String, byte[]> forms = new LinkedHashMap<>();
    for (int i = 0; i < Math.min(types.size(), MOST_FORMS); i++) {
      String type = new String(types.get(i), UTF_8);
      byte[] content =
          type.equals("text/plain") ? cut(contents.get(i), limits.output()) : contents.get(i);
      if (type.equals("text/plain") && message.kind().equals("value")) {
        result.text(new String(content, UTF_8));
      }
      if (content.length > roomForOutputs || outputs >= MOST_OUTPUTS || !mayKeep(content)) {
        outcome.hit(Limit.OUTPUT);
      } else if (MIME_TYPE.matcher(type).matches()) {
        roomForOutputs -= content.length;
        forms.put(type, content);
      }
    }
    if (!forms.isEmpty()) {
      outputs++;
      result.output(CodeOutput.of(forms));
    }
  }

  private boolean mayKeep(byte[] content) {
    boolean fits = heap.tryHold(kept + content.length + COST_OF_A_FORM - FREE);
    kept += fits ? content.length + COST_OF_A_FORM : 0;
    return fits;
  }

  /** From now on, the result is the application's to hold or drop. */
  @Override
  public void close() {
    heap.close();
    stdout.heap.close();
    stderr.heap.close();
  }

  private byte[] cut(byte[] text, long room) {
    HeadAndTail kept = HeadAndTail.of(text, room);
    if (kept.isCut()) {
      outcome.hit(Limit.OUTPUT);
    }
    return kept.finish();
  }

  private synchronized void done(Message message) {
    if (message.has("name")) {
      Function<String, String> field =
          key -> new String(cut(message.bytes(key), LONGEST_ERROR), UTF_8);
      error = CodeError.of(field.apply("name"), field.apply("message"), field.apply("traceback"));
      // The Bash interpreter in an older snapshot says only how its shell ended.
      variablesUnsaved = error.name().equals("ExitStatus") && error.message().endsWith(" 137.");
    }
    variablesUnsaved |= message.has("unsaved");
    // A runtime refuses memory, where a kernel would kill.
    if (message.has("starved")) {
      outcome.hit(Limit.MEMORY);
    }
  }

  public synchronized void raised(CodeError raised) {
    error = raised;
  }

  private synchronized void streamEnded() {
    if (--streamsOpen == 0) {
      over.complete(true);
    }
  }

  /** Returns whether the code was still running. */
  public synchronized boolean timedOut(Duration timeout) {
    if (!over.isDone()) {
      timedOutAfter = timeout;
    }
    return !over.isDone();
  }

  synchronized boolean wasStopped() {
    return timedOutAfter != null || abandoned.isDone();
  }

  synchronized void leftOutOfSnapshot() {
    leftOutOfSnapshot = true;
  }

  synchronized void garbled() {
    garbled = true;
  }

  public synchronized void died(ExecResult exit) {
    if (!over.isDone()) {
      death = exit;
      over.complete(true);
    }
  }

  /** Looks into the error, if there is one. It may wait for the guest. */
  void diagnose() {
    CodeError raised;
    synchronized (this) {
      raised = error;
    }
    if (raised != null) {
      outcome.checkDisk(raised.message() + "\n" + raised.traceback());
    }
  }

  @Nullable Throwable listenerFailure() {
    return listenerFailure;
  }

  /**
   * Makes the result, once the call is over. {@code hasRun} says that its interpreter had come up.
   */
  public synchronized CodeResult result(List<FileInfo> files, boolean hasRun, boolean afterALoss) {
    String out = text(stdout);
    String err = text(stderr);
    result.files(files).stdout(out).stderr(err);
    outcome.printed(out, err, error == null ? "" : error.message() + "\n" + error.traceback());
    if (error != null) {
      result.error(error);
    }
    String explanation = death != null ? explainDeath(death, hasRun) : explain();
    boolean lostNow =
        death != null && (hasRun || death.ending() == ExecResult.Ending.SESSION_ENDED);
    if (afterALoss && death == null) {
      explanation +=
          leftOutOfSnapshot
              ? " It ran in a new interpreter, since the snapshot could not keep the last one. That"
                  + " interpreter's variables are gone. Files and the other interpreters are as"
                  + " they were saved."
              : " It ran in a new interpreter, since the last one died. State was lost: earlier"
                  + " variables are gone, and files are kept.";
    }
    outcome.limitsHit().forEach(result::limitHit);
    return result
        .explanation(explanation + outcome.advice())
        .stateLost(afterALoss || lostNow)
        .denials(outcome.denials())
        .duration(outcome.elapsed())
        .build();
  }

  private String text(Printed stream) {
    if (stream.kept.isCut()) {
      outcome.hit(Limit.OUTPUT);
    }
    return new String(stream.kept.finish(), UTF_8);
  }

  private String explain() {
    if (timedOutAfter != null) {
      return explainTimeout(timedOutAfter)
          + (variablesUnsaved
              ? " and was killed. The variables that this call set are lost, and those of earlier"
                  + " calls are kept."
              : " and was interrupted. Its variables are kept.");
    }
    if (error == null) {
      return "Completed.";
    }
    Optional<Limit> culprit = outcome.blame(error.message() + "\n" + error.traceback());
    culprit.ifPresent(result::endedBy);
    return "Raised an error"
        + culprit.map(outcome::afterReaching).orElse("")
        + "."
        + outcome.hostTrouble();
  }

  private String explainTimeout(Duration timeout) {
    result.ending(CodeResult.Ending.TIMED_OUT).endedBy(Limit.COMMAND_TIMEOUT);
    return "Timed out after " + Text.duration(timeout);
  }

  private String explainDeath(ExecResult exit, boolean hasRun) {
    if (exit.ending() == ExecResult.Ending.SESSION_ENDED) {
      exit.endedBy().ifPresent(result::endedBy);
      result.ending(CodeResult.Ending.SESSION_ENDED);
      return exit.explanation();
    }
    String lost = " State was lost: the next call gets a new interpreter. Files are kept.";
    if (timedOutAfter != null) {
      return explainTimeout(timedOutAfter)
          + ", did not stop when interrupted, and was killed."
          + lost;
    }
    result.ending(CodeResult.Ending.INTERPRETER_DIED);
    exit.endedBy().ifPresent(result::endedBy);
    if (garbled) {
      return "The interpreter sent something that could not be read, and was killed." + lost;
    }
    if (hasRun) {
      return "The interpreter died. " + exit.explanation() + lost;
    }
    return exit.exitCode() == 127
        ? "The sandbox's image has no interpreter for this language. " + Launch.needs(language)
        : "The interpreter did not start. " + exit.explanation();
  }
}
