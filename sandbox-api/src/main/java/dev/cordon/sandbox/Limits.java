package dev.cordon.sandbox;

import dev.cordon.sandbox.internal.Require;
import dev.cordon.sandbox.internal.Text;
import dev.cordon.sandbox.internal.ValueObject;
import java.time.Duration;
import java.util.EnumMap;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.StringJoiner;

/**
 * Caps on what one sandbox may use.
 *
 * <pre>{@code
 * Limits.builder().memory(512L << 20).cpus(0.5).idle(Duration.ofMinutes(5)).build();
 * }</pre>
 *
 * <p>Every limit but {@code idle} is always on. One that is left unset takes its default, or the
 * {@link Ceiling}'s value or a hosted machine's size where that is lower.
 */
public final class Limits extends ValueObject {
  private static final long MIB = 1 << 20;
  private static final long NEVER = Long.MAX_VALUE;

  // Bytes, counts, milliseconds, and thousandths of a CPU: one kind of number, so that a ceiling
  // can compare them all alike.
  private static final Map<Limit, Long> DEFAULTS =
      Map.ofEntries(
          Map.entry(Limit.MEMORY, 1024 * MIB),
          Map.entry(Limit.CPU, 1000L),
          Map.entry(Limit.DISK, 1024 * MIB),
          Map.entry(Limit.PROCESSES, 256L),
          Map.entry(Limit.BANDWIDTH, 50 * MIB),
          Map.entry(Limit.CONNECTIONS, 128L),
          Map.entry(Limit.DNS_QUESTIONS, 200L),
          Map.entry(Limit.OUTPUT, MIB),
          Map.entry(Limit.AUDIT, 1024 * MIB),
          Map.entry(Limit.COMMAND_TIMEOUT, 60_000L),
          Map.entry(Limit.LIFETIME, 30 * 60_000L),
          Map.entry(Limit.IDLE, NEVER),
          Map.entry(Limit.FUNCTION_RATE, 5000L),
          Map.entry(Limit.FUNCTION_CONCURRENCY, 16L),
          Map.entry(Limit.FUNCTION_PAYLOAD, MIB));
  private static final Set<Limit> OF_FUNCTIONS =
      Set.of(Limit.FUNCTION_RATE, Limit.FUNCTION_CONCURRENCY, Limit.FUNCTION_PAYLOAD);

  private final EnumMap<Limit, Long> chosen;

  private Limits(EnumMap<Limit, Long> chosen) {
    this.chosen = new EnumMap<>(chosen);
  }

  /** Starts with every limit unset. */
  public static Builder builder() {
    return new Builder();
  }

  /** Starts with the limits that are set here. */
  public Builder toBuilder() {
    Builder builder = new Builder();
    builder.chosen.putAll(chosen);
    return builder;
  }

  /** Returns the bytes of memory for the workload. The default is 1 GiB. */
  public long memory() {
    return value(Limit.MEMORY);
  }

  /** Returns the share of CPU time, in cores. The default is 1. */
  public double cpus() {
    return value(Limit.CPU) / 1000.0;
  }

  /** Returns the bytes of disk for all writable paths together. The default is 1 GiB. */
  public long disk() {
    return value(Limit.DISK);
  }

  /** Returns how many processes and threads may exist at once. The default is 256. */
  public int processes() {
    return (int) value(Limit.PROCESSES);
  }

  /** Returns the network's bytes a second, in and out together. The default is 50 MiB. */
  public long bandwidth() {
    return value(Limit.BANDWIDTH);
  }

  /** Returns how many network connections may be open at once. The default is 128. */
  public int connections() {
    return (int) value(Limit.CONNECTIONS);
  }

  /** Returns how many DNS questions are answered a second. The default is 200. */
  public int dnsQuestions() {
    return (int) value(Limit.DNS_QUESTIONS);
  }

  /** Returns the bytes that a result keeps of each stream. The default is 1 MiB. */
  public long output() {
    return value(Limit.OUTPUT);
  }

  /** Returns the bytes of audit events at which the session is ended. The default is 1 GiB. */
  public long audit() {
    return value(Limit.AUDIT);
  }

  /** Returns the timeout of a command or of code that sets none. The default is 60 seconds. */
  public Duration commandTimeout() {
    return Duration.ofMillis(value(Limit.COMMAND_TIMEOUT));
  }

  /** Returns how long the session may live once its machine is up. The default is 30 minutes. */
  public Duration lifetime() {
    return Duration.ofMillis(value(Limit.LIFETIME));
  }

  /**
   * Returns how long the session may go with no call, no forwarded connection and no running
   * process. Off by default.
   */
  public Optional<Duration> idle() {
    return Optional.of(value(Limit.IDLE)).filter(idle -> idle != NEVER).map(Duration::ofMillis);
  }

  /** Returns how many calls of host functions may begin in a second. The default is 5,000. */
  public int functionRate() {
    return (int) value(Limit.FUNCTION_RATE);
  }

  /** Returns how many calls of host functions may be under way at once. The default is 16. */
  public int functionConcurrency() {
    return (int) value(Limit.FUNCTION_CONCURRENCY);
  }

  /** Returns the bytes of a host function's arguments, and of its result. The default is 1 MiB. */
  public long functionPayload() {
    return value(Limit.FUNCTION_PAYLOAD);
  }

  /** Returns whether that limit was given a value, as opposed to taking its default. */
  public boolean isSet(Limit limit) {
    return chosen.containsKey(limit);
  }

  /** Writes one limit as a policy file does, such as {@code memory: 1GiB}. */
  public String describe(Limit limit) {
    long value = value(limit);
    return switch (limit) {
      case MEMORY -> "memory: " + Text.size(value);
      case CPU -> "cpus: " + (value % 1000 == 0 ? "" + value / 1000 : "" + cpus());
      case DISK -> "disk: " + Text.size(value);
      case PROCESSES -> "processes: " + value;
      case BANDWIDTH -> "bandwidth: " + Text.size(value) + "/s";
      case CONNECTIONS -> "connections: " + value;
      case DNS_QUESTIONS -> "dnsQuestions: " + value;
      case OUTPUT -> "output: " + Text.size(value);
      case AUDIT -> "audit: " + Text.size(value);
      case COMMAND_TIMEOUT -> "commandTimeout: " + Text.duration(commandTimeout());
      case LIFETIME -> "lifetime: " + Text.duration(lifetime());
      case IDLE -> "idle: " + idle().map(Text::duration).orElse("off");
      case FUNCTION_RATE -> "functionRate: " + value;
      case FUNCTION_CONCURRENCY -> "functionConcurrency: " + value;
      case FUNCTION_PAYLOAD -> "functionPayload: " + Text.size(value);
    };
  }

  long value(Limit limit) {
    return chosen.getOrDefault(limit, Objects.requireNonNull(DEFAULTS.get(limit)));
  }

  Limits with(Limit limit, long value) {
    return toBuilder().set(limit, value).build();
  }

  @Override
  public String toString() {
    StringJoiner all = new StringJoiner(", ", "{", "}");
    for (Limit limit : Limit.values()) {
      // Audit events hold this text, which stays as it is for a spec that has no host function.
      if (!OF_FUNCTIONS.contains(limit) || value(limit) != DEFAULTS.getOrDefault(limit, 0L)) {
        all.add(describe(limit));
      }
    }
    return all.toString();
  }

  /** Builds {@link Limits}. Each method sets the limit of its name. */
  public static final class Builder {
    private static final long PEBIBYTE = 1L << 50;
    private final EnumMap<Limit, Long> chosen = new EnumMap<>(Limit.class);

    private Builder() {}

    public Builder memory(long bytes) {
      return bytes(Limit.MEMORY, "memory", bytes, 32 * MIB, PEBIBYTE);
    }

    public Builder cpus(double cores) {
      Require.that(
          cores >= 0.1 && cores <= 1024,
          "The cpus limit must be from 0.1 to 1024, not " + cores + ".");
      return set(Limit.CPU, Math.round(cores * 1000));
    }

    public Builder disk(long bytes) {
      return bytes(Limit.DISK, "disk", bytes, MIB, PEBIBYTE);
    }

    public Builder processes(int count) {
      return count(Limit.PROCESSES, "processes", count, 32_768);
    }

    public Builder bandwidth(long bytesPerSecond) {
      return bytes(Limit.BANDWIDTH, "bandwidth", bytesPerSecond, 1024, PEBIBYTE);
    }

    public Builder connections(int count) {
      return count(Limit.CONNECTIONS, "connections", count, 4096);
    }

    public Builder dnsQuestions(int perSecond) {
      return count(Limit.DNS_QUESTIONS, "dnsQuestions", perSecond, 10_000);
    }

    public Builder output(long bytes) {
      return bytes(Limit.OUTPUT, "output", bytes, 64, 512 * MIB);
    }

    public Builder audit(long bytes) {
      return bytes(Limit.AUDIT, "audit", bytes, MIB, PEBIBYTE);
    }

    public Builder commandTimeout(Duration timeout) {
      return set(Limit.COMMAND_TIMEOUT, Require.positive(timeout, "commandTimeout").toMillis());
    }

    public Builder lifetime(Duration lifetime) {
      return set(Limit.LIFETIME, Require.positive(lifetime, "lifetime").toMillis());
    }

    public Builder idle(Duration idle) {
      return set(Limit.IDLE, Require.positive(idle, "idle").toMillis());
    }

    public Builder functionRate(int perSecond) {
      return count(Limit.FUNCTION_RATE, "functionRate", perSecond, 100_000);
    }

    public Builder functionConcurrency(int count) {
      return count(Limit.FUNCTION_CONCURRENCY, "functionConcurrency", count, 256);
    }

    public Builder functionPayload(long bytes) {
      return bytes(Limit.FUNCTION_PAYLOAD, "functionPayload", bytes, 64, 16 * MIB);
    }

    public Limits build() {
      return new Limits(chosen);
    }

    private Builder bytes(Limit limit, String name, long bytes, long least, long most) {
      Require.that(
          bytes >= least && bytes <= most,
          "The %s limit must be from %s to %s, not %s."
              .formatted(name, Text.size(least), Text.size(most), Text.size(bytes)));
      return set(limit, bytes);
    }

    private Builder count(Limit limit, String name, int count, int most) {
      Require.that(
          count >= 1 && count <= most,
          "The " + name + " limit must be from 1 to " + most + ", not " + count + ".");
      return set(limit, count);
    }

    private Builder set(Limit limit, long value) {
      chosen.put(limit, value);
      return this;
    }
  }
}
