package dev.cordon.sandbox.internal;

import dev.cordon.sandbox.Capabilities;
import dev.cordon.sandbox.Capabilities.Feature;
import dev.cordon.sandbox.SandboxException;
import dev.cordon.sandbox.SandboxSpec;
import java.util.ArrayList;
import java.util.List;

/** Holds what a spec needs against what a backend has. */
public final class Demands {
  private Demands() {}

  /** Throws {@code UNSUPPORTED} unless the backend can pause and save sessions. */
  public static void requireSnapshots(Capabilities backend) {
    if (!backend.has(Feature.SNAPSHOTS)) {
      throw new SandboxException(
          SandboxException.Code.UNSUPPORTED,
          backend
              + " cannot pause or save a session. To keep off such backends, require SNAPSHOTS in"
              + " the spec.");
    }
  }

  /** Throws {@code UNSUPPORTED}, naming each part of the spec that the backend cannot meet. */
  public static void require(SandboxSpec spec, Capabilities backend) {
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
    if (spec.snapshot().isPresent() && !backend.has(Feature.SNAPSHOTS)) {
      unmet.add("it cannot open snapshots");
    }
    if (!spec.mounts().isEmpty() && !backend.has(Feature.MOUNTS)) {
      unmet.add("it cannot mount folders of this machine, so upload them instead");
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
