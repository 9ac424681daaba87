package dev.cordon.sandbox;

/** How a provider isolates and limits its sandboxes. */
public final class Capabilities {
  /** What stands between the workload and the host. May gain constants, in any position. */
  public enum Isolation {
    /** The workload makes system calls to the host's kernel. */
    SHARED_KERNEL(1),
    /** Each sandbox has a kernel of its own in user space, as under gVisor. */
    USER_SPACE_KERNEL(2),
    /** Each sandbox is a virtual machine. */
    VIRTUAL_MACHINE(3);

    private final int strength;

    Isolation(int strength) {
      this.strength = strength;
    }

    /** Returns whether this is at least as strong as the other. */
    public boolean isAtLeast(Isolation other) {
      return strength >= other.strength;
    }
  }

  /** What holds a sandbox to its memory and CPU limits. May gain constants. */
  public enum Enforcement {
    /** The host's kernel, through cgroups v1. */
    CGROUP_V1,
    /** The host's kernel, through cgroups v2. */
    CGROUP_V2,
    /** A host process that samples each sandbox, and pauses or kills it. */
    WATCHDOG
  }

  private final String runtime;
  private final Isolation isolation;
  private final Enforcement enforcement;

  private final boolean auditsWorkload;

  private Capabilities(
      String runtime, Isolation isolation, Enforcement enforcement, boolean auditsWorkload) {
    this.auditsWorkload = auditsWorkload;
    this.runtime = runtime;
    this.isolation = isolation;
    this.enforcement = enforcement;
  }

  /** Describes a provider. For providers and tests. */
  public static Capabilities of(String runtime, Isolation isolation, Enforcement enforcement) {
    return new Capabilities(runtime, isolation, enforcement, false);
  }

  /** Returns the same, for a provider that {@link #auditsWorkload()}. For providers and tests. */
  public Capabilities auditingWorkload() {
    return new Capabilities(runtime, isolation, enforcement, true);
  }

  /**
   * Returns whether the audit trail also has what the code does by itself: each process that it
   * starts, each file that it opens for writing and each connection that it attempts.
   */
  public boolean auditsWorkload() {
    return auditsWorkload;
  }

  /** Names the runtime and its version, such as {@code gVisor 20240729}. */
  public String runtime() {
    return runtime;
  }

  /** Returns what stands between the workload and the host. */
  public Isolation isolation() {
    return isolation;
  }

  /** Returns what holds a sandbox to its memory and CPU limits. */
  public Enforcement enforcement() {
    return enforcement;
  }

  @Override
  public String toString() {
    return runtime + " (isolation " + isolation + ", limits by " + enforcement + ")";
  }
}
