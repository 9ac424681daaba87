package dev.cordon.sandbox.core.internal.engine;

import dev.cordon.sandbox.Capabilities;
import dev.cordon.sandbox.Capabilities.Feature;
import dev.cordon.sandbox.Ceiling;
import dev.cordon.sandbox.HostFunction;
import dev.cordon.sandbox.SandboxException;
import dev.cordon.sandbox.SandboxSpec;
import dev.cordon.sandbox.core.internal.OwnFiles;
import dev.cordon.sandbox.core.internal.egress.VirtualAddresses;
import dev.cordon.sandbox.core.internal.function.Schema;
import dev.cordon.sandbox.internal.MountSources;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Holds a spec, or a change to a live session, against the ceiling and against a backend. */
public final class Admission {
  private final @Nullable Ceiling ceiling;

  public Admission(@Nullable Ceiling ceiling) {
    this.ceiling = ceiling;
  }

  /** Returns the spec as it will run: within the ceiling, and with its mounts' real paths. */
  public SandboxSpec admit(SandboxSpec asked) {
    SandboxSpec spec = ceiling == null ? MountSources.resolve(asked) : ceiling.admit(asked);
    VirtualAddresses.requireSupported(spec.allowlist());
    spec.mounts().forEach(OwnFiles::requireNoKeyIn);
    // A method reference would load the validator for a spec that has no function.
    for (HostFunction function : spec.functions()) {
      Schema.of(function);
    }
    return spec;
  }

  /** Throws {@code UNSUPPORTED} unless the backend can pause and save sessions. */
  static void requireSnapshots(Capabilities backend) {
    if (!backend.has(Feature.SNAPSHOTS)) {
      throw new SandboxException(
          SandboxException.Code.UNSUPPORTED,
          backend
              + " cannot pause or save a session. To keep off such backends, require SNAPSHOTS in"
              + " the spec.");
    }
  }

  /** Throws {@code UNSUPPORTED}, naming each part of the spec that the backend cannot meet. */
  public void requireFit(SandboxSpec spec, Capabilities backend) {
    if (ceiling != null) {
      ceiling.admit(backend);
    }
    List<String> unmet = new ArrayList<>();
    spec.isolation()
        .filter(least -> !backend.isolation().isAtLeast(least))
        .ifPresent(least -> unmet.add("its isolation is weaker than " + least));
    spec.region()
        .filter(region -> !backend.region().filter(region::equalsIgnoreCase).isPresent())
        .ifPresent(region -> unmet.add("it was not set up as being in the region " + region));
    spec.required().stream()
        .filter(feature -> !backend.has(feature))
        .forEach(feature -> unmet.add("it lacks " + feature));
    if (spec.runsAsRoot() && !backend.has(Feature.ROOT)) {
      unmet.add("it cannot give root, so use an image that has the packages");
    }
    if (spec.snapshot().isPresent() && !backend.has(Feature.SNAPSHOTS)) {
      unmet.add("it cannot open snapshots");
    }
    if (!spec.mounts().isEmpty() && !backend.has(Feature.MOUNTS)) {
      unmet.add(
          "it cannot mount folders of this machine"
              + (backend.location() == Capabilities.Location.THIS_MACHINE
                  ? ", so upload them instead"
                  : ", since sending their files there takes allowMounts() on the backend"));
    }
    if (!(spec.hosts().isEmpty() && spec.privateNetworks().isEmpty())
        && !backend.has(Feature.PRIVATE_NETWORKS)) {
      unmet.add(
          "hosts and privateNetworks would let whoever runs it into this JVM's network, which"
              + " takes allowPrivateNetworks() on the backend");
    }
    if (!unmet.isEmpty()) {
      throw new SandboxException(
          SandboxException.Code.UNSUPPORTED,
          backend
              + " cannot meet the spec: "
              + String.join("; ", unmet)
              + ". Change the spec, or use another backend.");
    }
  }
}
