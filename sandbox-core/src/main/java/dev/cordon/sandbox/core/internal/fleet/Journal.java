package dev.cordon.sandbox.core.internal.fleet;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.cordon.sandbox.AuditEvent;
import dev.cordon.sandbox.AuditSink;
import dev.cordon.sandbox.SandboxException;
import dev.cordon.sandbox.SandboxException.Code;
import dev.cordon.sandbox.Selector;
import dev.cordon.sandbox.core.internal.Threads;
import dev.cordon.sandbox.core.internal.audit.AuditChain;
import dev.cordon.sandbox.core.internal.audit.AuditTrail;
import dev.cordon.sandbox.core.internal.audit.Details;
import dev.cordon.sandbox.core.internal.audit.Keys;
import dev.cordon.sandbox.core.internal.audit.Redactor;
import dev.cordon.sandbox.core.internal.store.Records;
import dev.cordon.sandbox.core.internal.store.Records.Entry;
import dev.cordon.sandbox.core.internal.store.StoreSettings;
import dev.cordon.sandbox.core.internal.time.Scheduler;
import dev.cordon.sandbox.core.internal.workspace.Catalog;
import dev.cordon.sandbox.internal.Text;
import dev.cordon.sandbox.internal.ocsf.OcsfLine;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.TimeoutException;
import java.util.function.Supplier;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Records who asked for something that belongs to no one session. Each event is a whole chain by
 * itself. The store keeps the latest of them, so that an operator who names no log leaves a record.
 */
public final class Journal {
  private static final Logger LOG = LoggerFactory.getLogger(Journal.class);
  private static final String AGENT = "cordon";
  private static final Comparator<Entry> BY_TIME =
      Comparator.comparing(entry -> entry.key().substring(entry.key().lastIndexOf('/')));
  private static final Duration FOR_SINKS = Duration.ofSeconds(10);
  private static final int KEPT = 10_000;
  private static final int WRITES_FOR_EACH_PRUNING = 100;

  private final AuditTrail.Options audit;
  private final Scheduler clock;
  private final Set<Thread> recording = ConcurrentHashMap.newKeySet();

  public Journal(AuditTrail.Options audit, Scheduler clock) {
    this.audit = audit;
    this.clock = clock;
  }

  /** Makes an event whose type {@code OcsfLine.standsAlone}. */
  private AuditEvent event(AuditEvent.Type type, Asker asker, Json.Who subject, Details what) {
    Details details =
        what.with(Keys.ASKED_BY, asker.user() + "@" + asker.host())
            .with(Keys.ASKER_PID, asker.pid())
            .with(Keys.THROUGH, asker.isOperator() ? "shell" : "api")
            .with(Keys.MESSAGE, asker.reason());
    return new AuditChain("op-" + UUID.randomUUID(), subject.identity(), audit.signingKey())
        .next(type, clock.instant(), new Redactor(audit.hashesOnly()).redact(details));
  }

  private AuditEvent event(AuditEvent.Type type, Asker asker, Selector selector) {
    return event(type, asker, whoIs(asker), Details.of(Keys.SELECTOR, selector));
  }

  private static Json.Who whoIs(Asker asker) {
    return new Json.Who(AGENT, null, Text.printable(asker.user()), Map.of());
  }

  /** Records that an operator is about to list sessions, halts or workspaces, or throws. */
  public void listing(String what, Selector selector, Asker asker, StoreSettings store) {
    Details details = Details.of(Keys.OPERATION, what).with(Keys.SELECTOR, selector);
    keep(
        event(AuditEvent.Type.LISTING_REQUESTED, asker, whoIs(asker), details),
        new StoreCalls(store));
  }

  /** Returns what records each operation on a workspace, under the identity of its owner. */
  public Catalog.Audit managing(Supplier<Asker> asking, StoreSettings store) {
    return (id, what) -> {
      Asker asker = asking.get();
      Json.Who owner =
          new Json.Who(AGENT, id.tenant().orElse(null), id.user().orElse(null), Map.of());
      AuditEvent event =
          event(
              AuditEvent.Type.WORKSPACE_MANAGED,
              asker,
              owner,
              what.with(Keys.WORKSPACE, id.name()));
      if (asker.isOperator()) {
        keep(event, new StoreCalls(store));
      } else {
        record(event);
      }
    };
  }

  /** Records to the sinks alone. */
  void record(AuditEvent.Type type, Asker asker, Selector selector) {
    if (!audit.sinks().isEmpty()) {
      record(event(type, asker, selector));
    }
  }

  /** Gives an event to every sink, and then throws if one has failed or hangs. */
  private void record(AuditEvent event) {
    if (recording.contains(Thread.currentThread())) {
      // A sink that answers every event with a halt would otherwise never return.
      LOG.warn("A sink caused this while it recorded the like, and is not given it: {}", event);
      return;
    }
    // A synchronized sink that halts on what it sees would keep another thread out.
    CompletableFuture<Optional<Throwable>> given =
        audit.sinks().stream().anyMatch(Thread::holdsLock)
            ? CompletableFuture.completedFuture(giveToSinks(event))
            : CompletableFuture.supplyAsync(() -> giveToSinks(event), Threads.POOL);
    Throwable failure =
        Threads.settle(given, FOR_SINKS)
            ? given.join().orElse(null)
            : new TimeoutException("No answer in " + Text.duration(FOR_SINKS));
    if (failure != null) {
      throw new SandboxException(
          Code.IO_FAILED,
          "An audit sink failed to record "
              + event.type()
              + ": "
              + Text.printable(failure.toString()),
          failure);
    }
  }

  private Optional<Throwable> giveToSinks(AuditEvent event) {
    recording.add(Thread.currentThread());
    Throwable failure = null;
    for (AuditSink sink : audit.sinks()) {
      try {
        sink.record(event);
      } catch (RuntimeException | Error e) {
        failure = e;
      }
    }
    recording.remove(Thread.currentThread());
    return Optional.ofNullable(failure);
  }

  /** Records an application's call to the sinks alone. A failure is only logged. */
  public void note(AuditEvent.Type type, Selector selector) {
    tryTo(() -> record(type, Asker.application(), selector));
  }

  void tryTo(Runnable recording) {
    try {
      recording.run();
    } catch (SandboxException e) {
      LOG.error("An event is missing from the audit trail", e);
    }
  }

  /** Records to the store and to the sinks. */
  void keep(AuditEvent.Type type, Asker asker, Selector selector, StoreCalls store) {
    keep(event(type, asker, selector), store);
  }

  /** A sink may stand in for the store, or nothing could be deleted from one that is full. */
  private void keep(AuditEvent event, StoreCalls calls) {
    try {
      calls.run("record who asked", StoreCalls.LONGEST, () -> write(calls.records(), event));
    } catch (SandboxException e) {
      if (audit.sinks().isEmpty()) {
        throw new SandboxException(
            e.code(), e.getMessage() + " An audit log, as with --audit FILE, would also do.", e);
      }
      LOG.warn("{} Only the audit log has the event.", e.getMessage());
    }
    record(event);
  }

  /** Each type has a folder, so that no number of listings can push a halt out. */
  private static String folderOf(AuditEvent.Type type) {
    return "journal/" + type.name().toLowerCase(Locale.ROOT).replace('_', '-');
  }

  private static void write(Records records, AuditEvent event) throws IOException {
    String folder = folderOf(event.type());
    String key = folder + "/" + records.now().toEpochMilli() + "-" + event.sessionId();
    records.put(key, event.toJson().getBytes(UTF_8));
    // By chance, since most writers are commands that write once.
    if (ThreadLocalRandom.current().nextInt(WRITES_FOR_EACH_PRUNING) == 0) {
      for (Entry old :
          records.list(folder).stream().sorted(BY_TIME.reversed()).skip(KEPT).toList()) {
        records.delete(old.key(), old.revision());
      }
    }
  }

  /** Returns the events that the store has, oldest first, as lines of an audit log. */
  public static List<String> lines(Records records) throws IOException {
    List<Entry> all = new ArrayList<>();
    for (AuditEvent.Type type : AuditEvent.Type.values()) {
      if (OcsfLine.standsAlone(type)) {
        records.scan(folderOf(type), all::add);
      }
    }
    return all.stream().sorted(BY_TIME).map(entry -> new String(entry.value(), UTF_8)).toList();
  }
}
