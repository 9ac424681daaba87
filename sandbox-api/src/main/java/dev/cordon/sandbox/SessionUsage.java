package dev.cordon.sandbox;

import dev.cordon.sandbox.internal.Require;
import dev.cordon.sandbox.internal.Text;
import dev.cordon.sandbox.internal.ValueObject;
import java.time.Duration;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.OptionalLong;
import java.util.StringJoiner;
import org.jspecify.annotations.Nullable;

/** What a session is using at one moment. A figure is empty if its backend cannot tell it. */
public final class SessionUsage extends ValueObject {
  private final @Nullable Duration cpuTime;
  private final OptionalLong memory;
  private final OptionalLong disk;
  private final OptionalInt processes;
  private final long bytesSent;
  private final long bytesReceived;

  private SessionUsage(Builder builder) {
    cpuTime = builder.cpuTime;
    memory = builder.memory;
    disk = builder.disk;
    processes = builder.processes;
    bytesSent = builder.bytesSent;
    bytesReceived = builder.bytesReceived;
  }

  /** Starts a reading with no figures. For providers and tests. */
  public static Builder builder() {
    return new Builder();
  }

  /** Returns the CPU time so far, as the teardown report will count it. */
  public Optional<Duration> cpuTime() {
    return Optional.ofNullable(cpuTime);
  }

  /** Returns the bytes of memory that count against the limit. */
  public OptionalLong memory() {
    return memory;
  }

  /** Returns the bytes of files that count against the limit. */
  public OptionalLong disk() {
    return disk;
  }

  /** Counts the workload's processes and threads, as the limit does. Interpreters are included. */
  public OptionalInt processes() {
    return processes;
  }

  /** Returns the bytes that have left through the gateway so far. */
  public long bytesSent() {
    return bytesSent;
  }

  /** Returns the bytes that have come in through the gateway so far. */
  public long bytesReceived() {
    return bytesReceived;
  }

  @Override
  public String toString() {
    StringJoiner text = new StringJoiner(", ");
    cpuTime().ifPresent(time -> text.add("CPU " + Text.duration(time)));
    memory.ifPresent(bytes -> text.add("memory " + Text.size(bytes)));
    disk.ifPresent(bytes -> text.add("disk " + Text.size(bytes)));
    processes.ifPresent(count -> text.add("processes " + count));
    return text.add("sent " + Text.size(bytesSent))
        .add("received " + Text.size(bytesReceived))
        .toString();
  }

  /** Builds a {@link SessionUsage}. */
  public static final class Builder {
    private @Nullable Duration cpuTime;
    private OptionalLong memory = OptionalLong.empty();
    private OptionalLong disk = OptionalLong.empty();
    private OptionalInt processes = OptionalInt.empty();
    private long bytesSent;
    private long bytesReceived;

    private Builder() {}

    /** Sets {@link SessionUsage#cpuTime()}. */
    public Builder cpuTime(Duration time) {
      cpuTime = Require.given(time, "A CPU time");
      return this;
    }

    /** Sets {@link SessionUsage#memory()}. */
    public Builder memory(long bytes) {
      memory = OptionalLong.of(bytes);
      return this;
    }

    /** Sets {@link SessionUsage#disk()}. */
    public Builder disk(long bytes) {
      disk = OptionalLong.of(bytes);
      return this;
    }

    /** Sets {@link SessionUsage#processes()}. */
    public Builder processes(int count) {
      processes = OptionalInt.of(count);
      return this;
    }

    /** Sets {@link SessionUsage#bytesSent()}. */
    public Builder bytesSent(long bytes) {
      bytesSent = bytes;
      return this;
    }

    /** Sets {@link SessionUsage#bytesReceived()}. */
    public Builder bytesReceived(long bytes) {
      bytesReceived = bytes;
      return this;
    }

    /** Returns the reading. */
    public SessionUsage build() {
      return new SessionUsage(this);
    }
  }
}
