package dev.cordon.sandbox.core.internal.machine;

import dev.cordon.sandbox.SessionUsage;
import dev.cordon.sandbox.core.internal.channel.Message;
import dev.cordon.sandbox.core.spi.Remains;
import java.time.Duration;
import java.util.OptionalLong;

/** What a machine says that it has used. It is the guest's word, so no limit rests on it. */
final class Usage {
  private static final long MOST_MILLIS = Duration.ofDays(365L * 1024).toMillis();

  private long cpuMillis;
  private long peakMemory;
  private long throttledMillis;
  private OptionalLong memory = OptionalLong.empty();
  private OptionalLong disk = OptionalLong.empty();
  private OptionalLong processes = OptionalLong.empty();

  /** Takes the running totals, and returns for how long the machine has been held back since. */
  synchronized Duration hear(Message totals) {
    cpuMillis = Math.max(cpuMillis, totals.number("cpu", 0, MOST_MILLIS));
    peakMemory = Math.max(peakMemory, totals.count("peak"));
    long before = throttledMillis;
    throttledMillis = Math.max(before, totals.number("throttled", 0, MOST_MILLIS));
    return Duration.ofMillis(throttledMillis - before);
  }

  /** Takes the present figures. The supervisor in an older snapshot gives none. */
  synchronized void hearPresent(Message figures) {
    if (figures.has("disk")) {
      disk = OptionalLong.of(figures.count("disk"));
      processes = OptionalLong.of(figures.number("processes", 0, Integer.MAX_VALUE));
    }
    if (figures.has("memory")) {
      memory = OptionalLong.of(figures.count("memory"));
      cpuMillis = Math.max(cpuMillis, figures.number("cpu", 0, MOST_MILLIS));
    }
  }

  synchronized void describe(SessionUsage.Builder usage) {
    memory.ifPresent(bytes -> usage.memory(bytes).cpuTime(Duration.ofMillis(cpuMillis)));
    disk.ifPresent(usage::disk);
    processes.ifPresent(count -> usage.processes((int) count));
  }

  /** Fills in the figures of a backend that has none of its own. */
  synchronized Remains addTo(Remains remains) {
    return remains.cpuTime().isZero() && remains.peakMemory() == 0
        ? remains.withUsage(Duration.ofMillis(cpuMillis), peakMemory)
        : remains;
  }
}
