package dev.cordon.sandbox.core.internal.engine;

import dev.cordon.sandbox.AuditEvent;
import dev.cordon.sandbox.SandboxSession.State;
import dev.cordon.sandbox.TeardownReport;
import dev.cordon.sandbox.TeardownReport.Check;
import dev.cordon.sandbox.TeardownReport.Reason;
import dev.cordon.sandbox.core.internal.Threads;
import dev.cordon.sandbox.core.internal.audit.Details;
import dev.cordon.sandbox.core.internal.audit.Keys;
import dev.cordon.sandbox.core.internal.audit.Recorder;
import dev.cordon.sandbox.core.internal.egress.Traffic;
import dev.cordon.sandbox.core.internal.observe.Operation;
import dev.cordon.sandbox.core.internal.workspace.LastingWorkspace;
import dev.cordon.sandbox.core.spi.Remains;
import dev.cordon.sandbox.internal.Text;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * A session's way from {@code CLOSING} to {@code ENDED}. It shuts every door on the thread that
 * ends the session. The rest runs in the background, where no interrupt of a caller can cut it
 * short. Every step is bounded, and tried whatever came before.
 */
final class Teardown implements Lifecycle.Owner {
  static final Duration LONGEST = Duration.ofSeconds(30);

  private static final Logger LOG = LoggerFactory.getLogger(Teardown.class);
  private static final Duration BESIDE_THE_SYNC = Duration.ofSeconds(5);
  private static final Duration FOR_SOURCES = Duration.ofSeconds(5);
  // Listeners wait this long for the sinks, so that they hear if those failed.
  private static final Duration FOR_SINKS = Duration.ofSeconds(3);

  private final Workload workload;
  private final Workload.Context session;
  private final Lifecycle lifecycle;
  private final Runnable onGone;
  private final CompletableFuture<Boolean> gone = new CompletableFuture<>();
  private final CompletableFuture<Boolean> recorded = new CompletableFuture<>();
  private final CompletableFuture<Boolean> announced = new CompletableFuture<>();
  private final List<Consumer<TeardownReport>> listeners = new ArrayList<>();
  private TeardownReport.@Nullable Builder findings;
  private @Nullable TeardownReport report;
  private volatile @Nullable Thread cutter;

  Teardown(Workload workload, Workload.Context session, Runnable onGone) {
    this.workload = workload;
    this.session = session;
    this.lifecycle = session.lifecycle();
    this.onGone = onGone;
  }

  @Override
  public void ending(EndCause cause, boolean first) {
    if (first) {
      cutter = Thread.currentThread();
    }
    // The first caller may be halfway through, and a later one may count on the doors being shut.
    workload.cutOff(cause);
    session.egress().close();
    session.functions().close();
    if (first) {
      List<String> revoked = session.egress().broker().close();
      session.lease().stop();
      cutter = null;
      Operation teardown = session.trail().observer().beginTeardown();
      lifecycle.scheduler().execute(() -> run(cause, revoked, teardown));
    }
  }

  private void run(EndCause suspected, List<String> revoked, Operation teardown) {
    TeardownReport.Builder checked = teardown.run(() -> destroyAndCheck(suspected, teardown));
    List<Consumer<TeardownReport>> waiting;
    synchronized (this) {
      findings = checked;
      report = checked.build();
      lifecycle.move(State.CLOSING, State.ENDED);
      waiting = List.copyOf(listeners);
      listeners.clear();
    }
    gone.complete(true);
    lifecycle.scheduler().execute(() -> teardown.perform(() -> record(revoked)));
    Threads.settle(recorded, FOR_SINKS);
    report()
        .filter(found -> !found.isClean())
        .ifPresent(found -> LOG.error("Teardown left something behind. {}", found));
    announced.complete(true);
    // Each by itself, so that a slow listener delays neither close() nor another listener.
    waiting.forEach(listener -> lifecycle.scheduler().execute(() -> tell(listener)));
  }

  private TeardownReport.Builder destroyAndCheck(EndCause suspected, Operation teardown) {
    Remains remains = destroy(suspected);
    EndCause cause = diagnose(suspected, remains);
    teardown.label("reason", cause.reason());
    lifecycle.finalCause().complete(cause);
    TeardownReport.Builder checked = check(cause, remains);
    session.heap().retire();
    onGone.run();
    Optional.ofNullable(session.workspace())
        .flatMap(LastingWorkspace::release)
        .ifPresent(unsaved -> checked.failure(Check.WORKSPACE_SAVED, unsaved));
    teardown.label("outcome", checked.build().isClean() ? "ok" : "unclean");
    return checked;
  }

  private Remains destroy(EndCause cause) {
    try {
      return workload.destroy(cause);
    } catch (RuntimeException | Error e) {
      String why = "The backend failed: " + e;
      return Remains.of(Map.of(Check.PROCESSES_GONE, why, Check.STATE_REMOVED, why));
    }
  }

  private EndCause diagnose(EndCause suspected, Remains remains) {
    if (suspected.reason() != Reason.SANDBOX_FAILED) {
      return suspected;
    }
    String said = remains.lastWords().strip();
    String end = Text.printable(said.substring(Math.max(0, said.length() - 600)));
    String quoted = end.isEmpty() ? "" : " Its runtime said: \"" + end + "\".";
    return remains
        .endedBy()
        .map(limit -> EndCause.limit(limit, session.lease().limits()))
        .orElseGet(() -> EndCause.of(Reason.SANDBOX_FAILED, suspected.explanation() + quoted));
  }

  private TeardownReport.Builder check(EndCause cause, Remains remains) {
    TeardownReport.Builder found =
        TeardownReport.builder(lifecycle.id(), cause.reason(), cause.explanation())
            .lifetime(session.lease().age())
            .cpuTime(remains.cpuTime())
            .peakMemory(remains.peakMemory());
    Optional.ofNullable(cause.limit()).ifPresent(found::limit);
    remains.failures().forEach(found::failure);
    // The two waits overlap, so that their sum stays within the bound.
    long start = lifecycle.scheduler().nanoTime();
    workload.finish(cause).forEach(found::failure);
    Set<String> unrevoked =
        session.egress().broker().unrevoked(FOR_SOURCES.minus(lifecycle.scheduler().since(start)));
    if (!unrevoked.isEmpty()) {
      found.failure(
          Check.GRANTS_REVOKED,
          "The sources of " + unrevoked + " did not take their secrets back in time.");
    }
    Traffic traffic = session.egress().traffic();
    return found.bytesSent(traffic.sent()).bytesReceived(traffic.received());
  }

  private void record(List<String> revoked) {
    workload.drainTrace();
    Recorder trail = session.trail();
    TeardownReport end = report().orElseThrow();
    revoked.forEach(
        name -> trail.record(AuditEvent.Type.CREDENTIAL_REVOKED, Keys.CREDENTIAL, name));
    end.limit().ifPresent(limit -> trail.record(AuditEvent.Type.LIMIT_HIT, Keys.LIMIT, limit));
    trail.record(
        AuditEvent.Type.SESSION_ENDED,
        Details.of(Keys.REASON, end.reason())
            .with(Keys.EXPLANATION, end.explanation())
            .with(Keys.CLEAN, end.isClean())
            .with(Keys.FAILURES, end.failures())
            .with(Keys.LIFETIME_MILLIS, end.lifetime().toMillis())
            .with(Keys.CPU_MILLIS, end.cpuTime().toMillis())
            .with(Keys.PEAK_MEMORY, end.peakMemory())
            .with(Keys.BYTES_SENT, end.bytesSent())
            .with(Keys.BYTES_RECEIVED, end.bytesReceived()));
    recorded.complete(true);
  }

  /** Adds what is known of the trail by now, since a sink can fail on the very last event. */
  synchronized Optional<TeardownReport> report() {
    if (findings != null && session.trail().hasFailed()) {
      report = findings.failure(Check.AUDIT_RECORDED, "An audit sink failed: see the log.").build();
      findings = null;
    }
    return Optional.ofNullable(report);
  }

  /** Waits for a teardown that has begun. If time runs out, the report says what is unchecked. */
  TeardownReport await(Duration waited) {
    Duration longest =
        Collections.max(List.of(LONGEST, workload.longestSync().plus(BESIDE_THE_SYNC)));
    // A sink that ends its own session must not wait for what waits for that sink.
    if (!Thread.holdsLock(session.trail())) {
      Threads.settle(CompletableFuture.allOf(recorded, announced), longest.minus(waited));
    } else if (!Thread.currentThread().equals(cutter)) {
      Threads.settle(gone, longest.minus(waited));
    }
    return report().orElseGet(this::unchecked);
  }

  private TeardownReport unchecked() {
    LOG.error("The teardown of {} has not finished yet.", lifecycle.id());
    EndCause cause = lifecycle.cause().orElseThrow();
    TeardownReport.Builder late =
        TeardownReport.builder(lifecycle.id(), cause.reason(), cause.explanation());
    for (Check check : Check.values()) {
      late.failure(check, "Not checked yet, since teardown is still under way.");
    }
    return late.build();
  }

  void onEnd(Consumer<TeardownReport> listener) {
    synchronized (this) {
      if (report == null) {
        listeners.add(listener);
        return;
      }
    }
    tell(listener);
  }

  private void tell(Consumer<TeardownReport> listener) {
    try {
      listener.accept(report().orElseThrow());
    } catch (RuntimeException e) {
      LOG.warn("A listener for the end of {} failed", lifecycle.id(), e);
    }
  }
}
