package dev.cordon.sandbox;

import dev.cordon.sandbox.internal.GuestPath;
import dev.cordon.sandbox.internal.Require;
import dev.cordon.sandbox.internal.Text;
import java.nio.file.Path;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * A folder of this machine that a sandbox sees.
 *
 * <pre>{@code
 * SandboxSpec.builder().agent("coder").mount(Mount.readOnly(Path.of("data"), "/data"));
 * }</pre>
 */
public final class Mount {
  private final Path source;
  private final String target;
  private final boolean writable;

  private Mount(Path source, String target, boolean writable) {
    this.source = source.toAbsolutePath().normalize();
    this.target = GuestPath.absolute(Require.path(target));
    this.writable = writable;
    Require.that(
        !this.target.equals("/") && !(this.target + "/").contains("/../"),
        "Cannot mount at " + Text.quote(target) + ". Name a folder with no \"..\", such as /data.");
  }

  /** Shows the folder at that path, which is relative to {@code /workspace} unless absolute. */
  public static Mount readOnly(Path source, String target) {
    return new Mount(source, target, false);
  }

  /**
   * Like {@link #readOnly}, and lets the workload change the folder. The sandbox works on a copy,
   * within its disk limit. Changes come back at {@link SandboxSession#syncMounts} and at close.
   */
  public static Mount writable(Path source, String target) {
    return new Mount(source, target, true);
  }

  /** Returns the folder on this machine. */
  public Path source() {
    return source;
  }

  /** Returns the absolute path in the sandbox. */
  public String target() {
    return target;
  }

  /** Returns whether the workload may change the folder. */
  public boolean isWritable() {
    return writable;
  }

  @Override
  public boolean equals(@Nullable Object other) {
    return other instanceof Mount that
        && source.equals(that.source)
        && target.equals(that.target)
        && writable == that.writable;
  }

  @Override
  public int hashCode() {
    return Objects.hash(source, target, writable);
  }

  @Override
  public String toString() {
    return source + ":" + target + (writable ? ":rw" : "");
  }
}
