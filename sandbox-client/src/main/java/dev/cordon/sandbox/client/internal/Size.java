package dev.cordon.sandbox.client.internal;

import dev.cordon.sandbox.Limit;
import dev.cordon.sandbox.Limits;
import dev.cordon.sandbox.SandboxException;
import dev.cordon.sandbox.core.spi.Boot;

/**
 * A sandbox's size, which its image fixes, and the limits that fit in it.
 *
 * @param memoryMib for the workload and its supervisor together
 * @param diskMib the most that the workload may have, or not positive if that is unknown
 * @param image what the provider calls an image
 */
public record Size(int cpus, long memoryMib, long diskMib, String image) {
  private static final long MIB = 1 << 20;

  private static final long LEAST_MEMORY_MIB = 32;

  /** Lowers unset limits to what fits, and throws for a set one that does not. */
  public Limits fit(Limits asked) {
    long memory = Boot.memoryLimitWithin(memoryMib * MIB) / MIB * MIB;
    if (memory < LEAST_MEMORY_MIB * MIB) {
      throw tooSmall(asked, Limit.MEMORY, "no workload");
    }
    long disk = diskMib <= 0 ? asked.disk() : diskMib * MIB;
    Limits.Builder fitted = asked.toBuilder();
    if (asked.memory() > memory) {
      requireUnset(asked, Limit.MEMORY, memory / MIB + "MiB");
      fitted.memory(memory);
    }
    if (asked.cpus() > cpus) {
      requireUnset(asked, Limit.CPU, String.valueOf(cpus));
      fitted.cpus(cpus);
    }
    if (asked.disk() > disk) {
      requireUnset(asked, Limit.DISK, disk / MIB + "MiB");
      fitted.disk(disk);
    }
    return fitted.build();
  }

  private void requireUnset(Limits asked, Limit limit, String most) {
    if (asked.isSet(limit)) {
      throw tooSmall(asked, limit, most);
    }
  }

  private SandboxException tooSmall(Limits asked, Limit limit, String room) {
    return new SandboxException(
        SandboxException.Code.UNSUPPORTED,
        "The limit \"%s\" does not fit the %s, which has room for %s. Lower the limit, or build a larger %s."
            .formatted(asked.describe(limit), image, room, image));
  }
}
