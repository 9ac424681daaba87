package dev.cordon.sandbox.gvisor;

import dev.cordon.sandbox.core.Backend;
import dev.cordon.sandbox.core.internal.backend.Driver;
import dev.cordon.sandbox.gvisor.internal.GvisorDriver;
import dev.cordon.sandbox.gvisor.internal.Options;
import java.nio.file.Path;
import org.jspecify.annotations.Nullable;

/**
 * Runs each sandbox under gVisor on this Linux machine, as root or as an ordinary user.
 *
 * <pre>{@code
 * Sandboxes sandboxes = Sandboxes.builder(Gvisor.local()).build();
 * }</pre>
 *
 * <p>It needs runsc 20240729 or newer and Python 3.9 or newer. A sandbox sees this machine's {@code
 * /usr}, read-only, and so has the same Python packages and tools.
 */
public final class Gvisor implements Backend {
  private final Options options;

  private Gvisor(Options options) {
    this.options = options;
  }

  /** Returns the backend with its defaults. */
  public static Gvisor local() {
    return builder().build();
  }

  /** Starts a backend with other settings. */
  public static Builder builder() {
    return new Builder();
  }

  /**
   * Carries no promise.
   *
   * @hidden
   */
  @Override
  public Driver newDriver() {
    return new GvisorDriver(options);
  }

  /** Builds a {@link Gvisor}. */
  public static final class Builder {
    private @Nullable Path runsc;
    private @Nullable Path stateFolder;

    private Builder() {}

    /** Uses this runsc. The default is {@code $CORDON_RUNSC}, or else the first on the PATH. */
    public Builder runsc(Path program) {
      runsc = program.toAbsolutePath();
      return this;
    }

    /**
     * Keeps sandboxes' disks and state in this folder, which is created if need be and must be
     * private to the user. It should be on a disk, not in memory. The default is {@code
     * $CORDON_STATE}, or else {@code /var/tmp/cordon-UID}.
     */
    public Builder stateFolder(Path folder) {
      stateFolder = folder.toAbsolutePath();
      return this;
    }

    /** Returns the backend. */
    public Gvisor build() {
      return new Gvisor(new Options(runsc, stateFolder));
    }
  }
}
