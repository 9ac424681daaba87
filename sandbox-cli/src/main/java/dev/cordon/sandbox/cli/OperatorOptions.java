package dev.cordon.sandbox.cli;

import dev.cordon.sandbox.AuditSink;
import dev.cordon.sandbox.AuditSinks;
import dev.cordon.sandbox.Selector;
import dev.cordon.sandbox.TeardownReport;
import dev.cordon.sandbox.Workspaces;
import dev.cordon.sandbox.core.internal.audit.AuditTrail;
import dev.cordon.sandbox.core.internal.audit.SigningKeys;
import dev.cordon.sandbox.core.internal.fleet.Asker;
import dev.cordon.sandbox.core.internal.fleet.Control;
import dev.cordon.sandbox.core.internal.fleet.Journal;
import dev.cordon.sandbox.core.internal.store.Replica;
import dev.cordon.sandbox.core.internal.store.StoreSettings;
import dev.cordon.sandbox.core.internal.time.Scheduler;
import dev.cordon.sandbox.core.internal.workspace.Holds;
import dev.cordon.sandbox.internal.Text;
import java.nio.file.Path;
import java.security.PrivateKey;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/** The options of a command that acts on a store: which one, why, and where that is recorded. */
final class OperatorOptions implements AutoCloseable {
  @Mixin private StoreOption store = new StoreOption();

  @Option(names = "--reason", paramLabel = "TEXT", description = "Why, for the audit event.")
  private @Nullable String reason;

  @Option(
      names = "--audit",
      paramLabel = "FILE",
      description = "Appends the audit event to a file, besides keeping it in the store.")
  private @Nullable Path audit;

  @Option(
      names = "--audit-key",
      paramLabel = "FILE",
      description = "Signs the audit event with this private key, in PEM.")
  private @Nullable Path auditKey;

  private final List<AuditSink> sinks = new ArrayList<>();
  private @Nullable Journal journal;
  private @Nullable StoreSettings keyless;

  Asker asker() {
    return Asker.operator(reason);
  }

  private Journal journal() {
    if (journal == null) {
      PrivateKey key = auditKey == null ? null : SigningKeys.readPrivate(auditKey);
      Optional.ofNullable(audit).map(AuditSinks::jsonLines).ifPresent(sinks::add);
      journal = new Journal(new AuditTrail.Options(sinks, false, key), Scheduler.SYSTEM);
    }
    return journal;
  }

  private StoreSettings keyless() {
    if (keyless == null) {
      keyless = store.existing(false).settings();
    }
    return keyless;
  }

  /** Records who is about to list what. Nothing may be listed if this throws. */
  void recordListing(String what, Selector selector) {
    StoreSettings settings = keyless();
    journal().listing(what, selector, asker(), settings);
  }

  Control control() {
    Replica visitor = new Replica(keyless(), Scheduler.SYSTEM);
    return new Control(visitor, journal(), Scheduler.SYSTEM);
  }

  /** Returns the store's workspaces. What is done to them is recorded with who asked. */
  Workspaces workspaces(boolean needsKey) {
    Asker asker = asker();
    StoreSettings settings = needsKey ? store.existing(true).settings() : keyless();
    Replica visitor = new Replica(settings, Scheduler.SYSTEM);
    return new Holds(visitor, Scheduler.SYSTEM, journal().managing(() -> asker, settings))
        .catalog();
  }

  /** Prints reports of teardown, and returns the exit code. */
  static int print(List<TeardownReport> reports) {
    for (TeardownReport report : reports) {
      String found = String.join(" ", report.failures().values().stream().distinct().toList());
      System.out.println(
          Text.printable(
              report.sessionId() + (report.isClean() ? "  ended" : "  UNCONFIRMED  " + found)));
    }
    long clean = reports.stream().filter(TeardownReport::isClean).count();
    System.out.println(
        Text.count(clean, "session")
            + " ended"
            + (clean == reports.size()
                ? "."
                : ", and " + (reports.size() - clean) + " not confirmed as clean."));
    return clean == reports.size() ? 0 : 1;
  }

  @Override
  public void close() {
    sinks.forEach(AuditSink::close);
  }
}
