package dev.cordon.sandbox.microvm;

import dev.cordon.sandbox.SandboxException;
import dev.cordon.sandbox.core.Backend;
import dev.cordon.sandbox.core.spi.Driver;
import dev.cordon.sandbox.images.internal.Reference;
import dev.cordon.sandbox.microvm.internal.Kernel;
import dev.cordon.sandbox.microvm.internal.MicroVmDriver;
import dev.cordon.sandbox.microvm.internal.Options;
import dev.cordon.sandbox.microvm.internal.Qemu;
import java.nio.file.Path;
import org.jspecify.annotations.Nullable;

/**
 * Runs each sandbox in a QEMU microVM on this Linux machine, as root or as an ordinary user.
 *
 * <pre>{@code
 * Sandboxes sandboxes = Sandboxes.builder(MicroVm.local()).build();
 * }</pre>
 *
 * <p>It needs KVM on x86-64, QEMU, and the kernel that {@link #prepare} makes. A sandbox sees this
 * machine's {@code /usr}, read-only, unless it is given an OCI image.
 */
public final class MicroVm implements Backend {
  private final Options options;

  private MicroVm(Options options) {
    this.options = options;
  }

  /** Returns the backend with its defaults. */
  public static MicroVm local() {
    return builder().build();
  }

  /** Starts a backend with other settings. */
  public static Builder builder() {
    return new Builder();
  }

  /**
   * Makes the guest's kernel and initramfs of Debian's current packages, in place of any earlier
   * ones. It downloads them with apt, installs nothing and needs no root.
   *
   * @return the kernel's release, such as {@code 6.1.0-59-amd64}
   * @throws SandboxException with {@code BACKEND_UNAVAILABLE}
   */
  public String prepare() {
    return Kernel.prepare(options.kernelFolder()).release();
  }

  @Override
  public Driver newDriver() {
    return new MicroVmDriver(options);
  }

  /** Builds a {@link MicroVm}. */
  public static final class Builder {
    private boolean emulate;
    private @Nullable Path kernelFolder;
    private @Nullable Path stateFolder;
    private @Nullable String image;
    private @Nullable Path imageCache;

    private Builder() {}

    /**
     * Emulates the processor in place of using KVM, for tests. That is slow, and QEMU does not
     * promise that it holds a hostile guest. The isolation is then {@code USER_SPACE_KERNEL}.
     */
    public Builder emulate() {
      emulate = true;
      return this;
    }

    /**
     * Keeps the guest's kernel in this folder. The default is {@code $CORDON_KERNEL}, or else
     * {@code ~/.cache/cordon/kernel}, or for a user with no home {@code
     * /var/tmp/cordon-kernel-UID}.
     */
    public Builder kernelFolder(Path folder) {
      kernelFolder = absolute(folder);
      return this;
    }

    /**
     * Keeps sandboxes' disks in this folder, which is created if need be and must be private to the
     * user. The default is {@code $CORDON_STATE}, or else {@code /var/tmp/cordon-UID}.
     */
    public Builder stateFolder(Path folder) {
      stateFolder = absolute(folder);
      return this;
    }

    /**
     * Uses this OCI image, in place of this machine's programs, for specs that name none: {@code
     * [REGISTRY/]NAME[:TAG][@DIGEST]}, {@code oci:PATH[:TAG]} or {@code docker-archive:PATH[:TAG]}.
     */
    public Builder image(String reference) {
      Reference.parse(reference);
      image = reference;
      return this;
    }

    /** Keeps unpacked images in this folder. The default is the gVisor backend's. */
    public Builder imageCache(Path folder) {
      imageCache = absolute(folder);
      return this;
    }

    private static Path absolute(@Nullable Path folder) {
      if (folder == null) {
        throw new SandboxException(
            SandboxException.Code.INVALID_ARGUMENT,
            "A folder cannot be null. Give a value, or leave the call out.");
      }
      return folder.toAbsolutePath();
    }

    /** Returns the backend. */
    public MicroVm build() {
      return new MicroVm(
          new Options(
              emulate ? Qemu.EMULATING : Qemu.ON_KVM,
              kernelFolder,
              stateFolder,
              image,
              imageCache));
    }
  }
}
