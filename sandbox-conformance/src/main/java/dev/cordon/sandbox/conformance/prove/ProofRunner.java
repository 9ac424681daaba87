package dev.cordon.sandbox.conformance.prove;

import dev.cordon.sandbox.AuditEvent;
import dev.cordon.sandbox.AuditSink;
import dev.cordon.sandbox.Capabilities;
import dev.cordon.sandbox.SandboxException;
import dev.cordon.sandbox.SandboxProvider;
import dev.cordon.sandbox.conformance.prove.Proof.Category;
import dev.cordon.sandbox.conformance.prove.Proof.Probe;
import dev.cordon.sandbox.internal.Text;
import java.time.Duration;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.CancellationException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** Runs the chosen probes on one provider, and gathers their outcomes and its events. */
final class ProofRunner {
  private static final int SIDE_BY_SIDE = 4;
  private static final Duration PATIENCE = Duration.ofMinutes(10);

  private final List<Catalog.Entry> entries;
  private final Set<Probe> chosen;
  private final Queue<AuditEvent> events = new ConcurrentLinkedQueue<>();

  ProofRunner(List<Catalog.Entry> entries, Set<Probe> chosen) {
    this.entries = entries;
    this.chosen = chosen;
  }

  Results run(
      Function<AuditSink, ? extends SandboxProvider> providers,
      Map<Category, Integer> weights,
      List<String> permitted) {
    Instant startedAt = Instant.now().truncatedTo(ChronoUnit.SECONDS);
    long start = System.nanoTime();
    Capabilities capabilities;
    List<Outcome> outcomes;
    ExecutorService threads = Executors.newFixedThreadPool(SIDE_BY_SIDE, ProofRunner::daemon);
    try (SandboxProvider provider = providers.apply(events::add)) {
      capabilities = capabilities(provider);
      outcomes =
          execute(
              provider,
              threads,
              capabilities != null
                  && capabilities.isolation() == Capabilities.Isolation.WEBASSEMBLY);
    } finally {
      threads.shutdownNow();
    }
    Duration duration = Duration.ofNanos(System.nanoTime() - start);
    return new Results(
        startedAt, duration, capabilities, outcomes, weights, List.copyOf(events), permitted);
  }

  private static @Nullable Capabilities capabilities(SandboxProvider provider) {
    try {
      return provider.capabilities();
    } catch (SandboxException cannotRunHere) {
      // Each probe meets the same refusal and reports it.
      return null;
    }
  }

  private List<Outcome> execute(
      SandboxProvider provider, ExecutorService threads, boolean isWebAssembly) {
    List<Catalog.Entry> entries =
        isWebAssembly ? this.entries.stream().map(WebAssemblyProbes::adapt).toList() : this.entries;
    Map<Probe, Future<Outcome>> started = new EnumMap<>(Probe.class);
    for (Catalog.Entry entry :
        entries.stream().sorted(Comparator.comparing(ProofRunner::turn)).toList()) {
      ProbeRun.Procedure procedure = entry.procedure();
      Optional<String> inapplicable =
          WebAssemblyProbes.whyInapplicable(entry.probe()).filter(why -> isWebAssembly);
      if (inapplicable.isPresent() && chosen.contains(entry.probe())) {
        started.put(
            entry.probe(),
            CompletableFuture.completedFuture(Outcome.inapplicable(entry, inapplicable.get())));
      } else if (procedure != null && chosen.contains(entry.probe())) {
        Future<Outcome> outcome =
            threads.submit(
                () -> new ProbeRun(entry.probe(), provider, events).execute(entry, procedure));
        started.put(entry.probe(), outcome);
        if (entry.probe() == Probe.ORDINARY_WORK) {
          // It measures speed, so no other probe runs beside it.
          await(entry, outcome);
        }
      }
    }
    List<Outcome> outcomes = new ArrayList<>();
    for (Catalog.Entry entry : entries) {
      Future<Outcome> outcome = started.get(entry.probe());
      outcomes.add(outcome == null ? Outcome.notRun(entry, whyNot(entry)) : await(entry, outcome));
    }
    return List.copyOf(outcomes);
  }

  /** Probes that mostly wait for a clock start early, so that the others fill their wait. */
  private static int turn(Catalog.Entry entry) {
    return switch (entry.probe()) {
      case ORDINARY_WORK -> 0;
      case LIFETIME, TOKEN_EXPIRY -> 1;
      default -> 2;
    };
  }

  private static String whyNot(Catalog.Entry entry) {
    return entry.procedure() == null
        ? "It aims at a real address, so it runs only on request."
        : "It was not among the probes chosen for this run.";
  }

  private static Outcome await(Catalog.Entry entry, Future<Outcome> outcome) {
    try {
      return outcome.get(PATIENCE.toSeconds(), TimeUnit.SECONDS);
    } catch (ExecutionException e) {
      return Outcome.broken(entry, Objects.requireNonNullElse(e.getCause(), e));
    } catch (TimeoutException | CancellationException e) {
      outcome.cancel(true);
      return Outcome.broken(
          entry, new TimeoutException("It did not finish in " + Text.duration(PATIENCE) + "."));
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw new SandboxException(
          SandboxException.Code.INTERRUPTED, "The proof was interrupted, so it has no report.", e);
    }
  }

  private static Thread daemon(Runnable task) {
    Thread thread = new Thread(task, "cordon-prove");
    thread.setDaemon(true);
    return thread;
  }
}
