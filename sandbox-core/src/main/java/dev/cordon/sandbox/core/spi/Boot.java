package dev.cordon.sandbox.core.spi;

import dev.cordon.sandbox.Identity;
import dev.cordon.sandbox.Limits;
import dev.cordon.sandbox.SandboxSpec;
import dev.cordon.sandbox.core.internal.PythonProgram;
import dev.cordon.sandbox.core.internal.backend.Headroom;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;

/** A request for one {@link Machine}, and the way to tell Cordon what becomes of it. */
public final class Boot {
  private final String id;
  private final SandboxSpec spec;
  private final BooleanSupplier abandoned;
  private final Consumer<String> onLost;
  private final Consumer<Duration> onThrottled;

  /**
   * Carries no promise.
   *
   * @hidden
   */
  public Boot(
      String id,
      SandboxSpec spec,
      BooleanSupplier abandoned,
      Consumer<String> onLost,
      Consumer<Duration> onThrottled) {
    this.onThrottled = onThrottled;
    this.id = id;
    this.spec = spec;
    this.abandoned = abandoned;
    this.onLost = onLost;
  }

  /** Returns the session's id, which is unique and fit to be a host name. */
  public String id() {
    return id;
  }

  /** Returns whom the machine is for, so that a backend can choose the account that pays. */
  public Identity identity() {
    return spec.identity();
  }

  /** Returns the image that the spec names. A backend that cannot run it must refuse. */
  public Optional<String> image() {
    return spec.image();
  }

  /** Returns the workload's limits. The backend's own deadline starts from their lifetime. */
  public Limits limits() {
    return spec.limits();
  }

  /**
   * Carries no promise.
   *
   * @hidden
   */
  public boolean runsAsRoot() {
    return spec.runsAsRoot();
  }

  /** Returns the bytes of memory in which the supervisor outlives a workload at its limit. */
  public long memoryWithHeadroom() {
    return Headroom.around(limits().memory());
  }

  /**
   * Returns the largest memory limit whose {@link #memoryWithHeadroom} fits in this many bytes, for
   * a machine of a fixed size. It is not positive if none does.
   */
  public static long memoryLimitWithin(long bytes) {
    return Headroom.within(bytes);
  }

  /** Returns the arguments with which {@code python3} becomes the supervisor. */
  public List<String> pythonArguments() {
    return PythonProgram.ARGUMENTS;
  }

  /** Returns whether nobody wants the machine any more, so that a long boot can give up. */
  public boolean isAbandoned() {
    return abandoned.getAsBoolean();
  }

  /**
   * Tells the running commands that the backend's own CPU limit held the machine back this long.
   */
  public void throttled(Duration time) {
    onThrottled.accept(time);
  }

  /** Ends the session, with a sentence that says why. Call it before the machine's output ends. */
  public void lost(String explanation) {
    onLost.accept(explanation);
  }
}
