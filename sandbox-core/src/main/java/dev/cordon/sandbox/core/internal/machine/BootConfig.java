package dev.cordon.sandbox.core.internal.machine;

import dev.cordon.sandbox.Limit;
import dev.cordon.sandbox.Limits;
import dev.cordon.sandbox.Mount;
import dev.cordon.sandbox.SandboxSpec;
import dev.cordon.sandbox.internal.Text;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;

/** What is fixed when a machine boots. Machines that agree on it can stand in for each other. */
public record BootConfig(
    Optional<String> image,
    List<Mount> mounts,
    List<String> limits,
    Set<Limit> chosen,
    boolean root) {
  private static final List<Limit> FIXED =
      List.of(Limit.MEMORY, Limit.CPU, Limit.DISK, Limit.PROCESSES);

  public static BootConfig of(SandboxSpec spec) {
    Limits limits = spec.limits();
    return new BootConfig(
        spec.image(),
        spec.mounts(),
        FIXED.stream().map(limits::describe).toList(),
        // A hosted machine may be too small for a default, which is lowered, unlike a chosen value.
        FIXED.stream().filter(limits::isSet).collect(Collectors.toUnmodifiableSet()),
        spec.runsAsRoot());
  }

  /** Snapshots store this text. */
  @Override
  public String toString() {
    return "the image "
        + image.map(Text::quote).orElse("of the backend")
        + ", the mounts "
        + mounts
        + " and "
        + limits
        + (root ? ", with root: true" : "");
  }
}
