package dev.cordon.sandbox.core.internal.engine;

import dev.cordon.sandbox.ProviderHealth;
import dev.cordon.sandbox.ProviderHealth.Status;
import dev.cordon.sandbox.SandboxException;
import dev.cordon.sandbox.core.internal.Threads;
import dev.cordon.sandbox.core.internal.fleet.Fleet;
import dev.cordon.sandbox.core.internal.store.Records;
import dev.cordon.sandbox.core.internal.store.Replica;
import dev.cordon.sandbox.core.internal.store.StoreSettings;
import dev.cordon.sandbox.core.internal.time.Scheduler;
import dev.cordon.sandbox.internal.Text;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** Asks a provider's backends and its store, all at once, whether a session could be opened. */
final class HealthCheck {
  private static final Duration PATIENCE = Duration.ofSeconds(5);
  private static final String KEY = "health/probe";

  private final Scheduler scheduler;
  private final List<Probe> backends = new ArrayList<>();
  private final @Nullable Probe store;

  HealthCheck(List<Launcher> launchers, Settings settings, @Nullable Fleet fleet) {
    scheduler = settings.platform().scheduler();
    for (Launcher launcher : launchers) {
      String name = launchers.size() == 1 ? "The backend" : "Backend " + (backends.size() + 1);
      backends.add(new Probe(name, launcher::check));
    }
    Replica replica = settings.replica();
    store =
        replica == null
            ? null
            : new Probe(
                "The store (" + replica.store().records() + ")",
                () -> check(replica.store(), fleet));
  }

  /** It writes, since a database that can only be read, or a full disk, keeps no workspace. */
  private static void check(StoreSettings store, @Nullable Fleet fleet) {
    try {
      Records records = store.records();
      records.write(KEY, records.read(KEY).map(Records.Entry::revision).orElse(null), new byte[1]);
      store.blobs().names("health");
    } catch (IOException e) {
      throw store.unavailable("keep workspaces", e);
    }
    if (fleet != null) {
      // A halt that cannot be read refuses every open.
      fleet.control().halts();
    }
  }

  ProviderHealth run() {
    long deadline = System.nanoTime() + PATIENCE.toNanos();
    backends.forEach(Probe::start);
    Optional.ofNullable(store).ifPresent(Probe::start);
    List<String> problems = new ArrayList<>();
    backends.forEach(backend -> backend.problem(deadline).ifPresent(problems::add));
    boolean hasBackend = problems.size() < backends.size();
    Optional<String> ofStore = Optional.ofNullable(store).flatMap(it -> it.problem(deadline));
    ofStore.ifPresent(problems::add);
    return ProviderHealth.of(hasBackend && ofStore.isEmpty() ? Status.UP : Status.DOWN, problems);
  }

  /** Callers share a check that is under way, so that one which hangs holds only one thread. */
  private final class Probe {
    private final String name;
    private final Runnable check;
    private volatile CompletableFuture<Optional<String>> latest =
        CompletableFuture.completedFuture(Optional.empty());

    Probe(String name, Runnable check) {
      this.name = name;
      this.check = check;
    }

    synchronized void start() {
      if (latest.isDone()) {
        latest = CompletableFuture.supplyAsync(this::attempt, scheduler);
      }
    }

    private Optional<String> attempt() {
      try {
        check.run();
        return Optional.empty();
      } catch (SandboxException e) {
        return Optional.of(String.valueOf(e.getMessage()));
      } catch (RuntimeException | Error e) {
        return Optional.of(name + " failed: " + Text.printable(e.toString()));
      }
    }

    Optional<String> problem(long deadline) {
      CompletableFuture<Optional<String>> answer = latest;
      return Threads.settle(answer, Duration.ofNanos(deadline - System.nanoTime()))
          ? answer.join()
          : Optional.of(name + " did not answer within " + Text.duration(PATIENCE) + ".");
    }
  }
}
