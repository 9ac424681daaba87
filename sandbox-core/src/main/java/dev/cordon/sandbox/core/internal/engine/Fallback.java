package dev.cordon.sandbox.core.internal.engine;

import dev.cordon.sandbox.SandboxException;
import dev.cordon.sandbox.SandboxException.Code;
import dev.cordon.sandbox.core.internal.time.Scheduler;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.EnumSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Function;
import java.util.stream.Collectors;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The backends in order of preference. One that has just failed is tried after the others. */
final class Fallback {
  private static final Logger LOG = LoggerFactory.getLogger(Fallback.class);
  private static final Duration OUT_OF_FAVOUR = Duration.ofSeconds(30);
  // Faults of the backend as a whole. It may still serve other specs after the rest.
  private static final Set<Code> FAULTS =
      EnumSet.of(
          Code.BACKEND_UNAVAILABLE,
          Code.BACKEND_FAILED,
          Code.BACKEND_TIMEOUT,
          Code.NO_CAPACITY,
          Code.RATE_LIMITED);
  // No other backend would do better, or may be asked.
  private static final Set<Code> FINAL =
      EnumSet.of(
          Code.HALTED,
          Code.INTERRUPTED,
          Code.QUOTA_EXCEEDED,
          Code.INVALID_ARGUMENT,
          Code.STORE_UNAVAILABLE,
          Code.BAD_WORKSPACE);

  private final List<Launcher> backends;
  private final Scheduler clock;
  private final Map<Launcher, Long> failedAt = new ConcurrentHashMap<>();

  Fallback(List<Launcher> backends, Scheduler clock) {
    this.clock = clock;
    this.backends = List.copyOf(backends);
  }

  Launcher first() {
    return backends.get(0);
  }

  /** Returns what the first backend to succeed makes. The attempt must refuse an unfit one. */
  <T> T firstThatWorks(Function<Launcher, T> attempt) {
    failedAt.values().removeIf(time -> clock.since(time).compareTo(OUT_OF_FAVOUR) > 0);
    Set<Launcher> last = Set.copyOf(failedAt.keySet());
    List<SandboxException> failures = new ArrayList<>();
    for (Launcher backend :
        backends.stream().sorted(Comparator.comparing(last::contains)).toList()) {
      try {
        T made = attempt.apply(backend);
        failedAt.remove(backend);
        return made;
      } catch (SandboxException failure) {
        if (backends.size() == 1 || FINAL.contains(failure.code())) {
          throw failure;
        }
        if (FAULTS.contains(failure.code())) {
          failedAt.put(backend, clock.nanoTime());
        }
        if (!isUnfit(failure)) {
          LOG.warn("Backend {} failed. {}", backends.indexOf(backend) + 1, failure.getMessage());
        }
        failures.add(failure);
      }
    }
    throw together(failures);
  }

  private static boolean isUnfit(SandboxException failure) {
    return failure.code() == Code.UNSUPPORTED || failure.code() == Code.EXCEEDS_CEILING;
  }

  /** The code is that of a backend that could have served, since that says whether to try again. */
  private static SandboxException together(List<SandboxException> failures) {
    SandboxException telling =
        Collections.min(
            failures,
            Comparator.comparing(Fallback::isUnfit).thenComparing(failure -> !failure.retryable()));
    SandboxException all =
        new SandboxException(
            telling.code(),
            failures.stream()
                .map(SandboxException::getMessage)
                .collect(Collectors.joining(" Next: ", "No backend could serve. First: ", "")));
    failures.forEach(all::addSuppressed);
    return all;
  }

  void close() {
    backends.forEach(Launcher::close);
  }
}
