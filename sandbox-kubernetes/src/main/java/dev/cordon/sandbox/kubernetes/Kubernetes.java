package dev.cordon.sandbox.kubernetes;

import dev.cordon.sandbox.Capabilities.Isolation;
import dev.cordon.sandbox.core.Backend;
import dev.cordon.sandbox.core.spi.Driver;
import dev.cordon.sandbox.internal.Require;
import dev.cordon.sandbox.internal.Text;
import dev.cordon.sandbox.kubernetes.internal.Cluster;
import dev.cordon.sandbox.kubernetes.internal.KubernetesDriver;
import dev.cordon.sandbox.kubernetes.internal.Metadata;
import dev.cordon.sandbox.kubernetes.internal.Options;
import dev.cordon.sandbox.kubernetes.internal.Sweep;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * Runs each sandbox in a pod of its own, under the RuntimeClass {@code gvisor} unless told
 * otherwise.
 *
 * <pre>{@code
 * Kubernetes cluster = Kubernetes.builder().image("registry.example.com/sandbox:1").build();
 * Sandboxes sandboxes = Sandboxes.builder(cluster).build();
 * }</pre>
 *
 * <p>The cluster needs what {@code deploy/cordon.yaml} sets up, and the image needs Python 3.9 or
 * newer as {@code python3}. Policy, secrets and identities stay in this JVM.
 */
public final class Kubernetes implements Backend {
  private final Options options;

  private Kubernetes(Options options) {
    this.options = options;
  }

  /** Starts a backend. */
  public static Builder builder() {
    return new Builder();
  }

  /**
   * Deletes the pods in the namespace that no session can be using: those that have finished, and
   * those that are past their own deadline. It is safe while other JVMs run sessions there. Each
   * provider does this by itself when it opens its first session.
   *
   * @return the names of the pods
   */
  public List<String> sweep() {
    try (Cluster cluster = Cluster.connect(options)) {
      return Sweep.run(cluster);
    }
  }

  @Override
  public Driver newDriver() {
    return new KubernetesDriver(options);
  }

  /** Builds a {@link Kubernetes}. */
  public static final class Builder {
    private static final String LABEL = "[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?";
    private static final String NAME = "[a-z0-9]([-.a-z0-9]{0,251}[a-z0-9])?";
    private static final Duration LONGEST = Duration.ofDays(365);

    private final Map<String, String> labels = new LinkedHashMap<>();
    private final Map<String, String> annotations = new LinkedHashMap<>();
    private final List<String> pullSecrets = new ArrayList<>();
    private final Map<String, String> nodeSelector = new LinkedHashMap<>();
    private final List<Options.Taint> tolerated = new ArrayList<>();
    private @Nullable Path kubeconfig;
    private @Nullable String context;
    private String namespace = "cordon";
    private @Nullable String image;
    private @Nullable String runtimeClass = "gvisor";
    private Isolation isolation = Isolation.USER_SPACE_KERNEL;
    private @Nullable String region;
    private @Nullable String priorityClass;
    private boolean baseline;
    private double requestShare = 0.1;
    private Duration startTimeout = Duration.ofMinutes(5);
    private boolean waitForNode;
    private boolean mounts;
    private Duration extensionRoom = Duration.ofHours(8);

    private Builder() {}

    /**
     * Reaches the cluster as this file says. The default is {@code $KUBECONFIG}, then {@code
     * ~/.kube/config}, then the service account of the pod that this JVM runs in.
     */
    public Builder kubeconfig(Path file) {
      kubeconfig = file.toAbsolutePath();
      return this;
    }

    /** Uses this context of the kubeconfig in place of the current one. */
    public Builder context(String name) {
      context = word(name, "A context");
      return this;
    }

    /**
     * Makes pods in this namespace, whatever the kubeconfig's is. The default is {@code cordon}.
     */
    public Builder namespace(String name) {
      namespace = name(name, LABEL, "namespace");
      return this;
    }

    /** Runs this container image for specs that name none. There is no default. */
    public Builder image(String reference) {
      image = word(reference, "An image");
      return this;
    }

    /**
     * Runs pods under this RuntimeClass. Cordon cannot see what the cluster maps the name to, so it
     * reports the isolation that is given here.
     */
    public Builder runtimeClass(String name, Isolation isolation) {
      Require.that(
          isolation != Isolation.WEBASSEMBLY,
          "A pod runs Linux, and not WebAssembly. Name a kind of kernel.");
      this.runtimeClass = name(name, NAME, "RuntimeClass");
      this.isolation = Objects.requireNonNull(isolation);
      return this;
    }

    /**
     * Runs pods under the cluster's default runtime, and reports {@link Isolation#SHARED_KERNEL}.
     * One flaw in the node's kernel is then enough for a workload to take the node.
     */
    public Builder withoutRuntimeClass() {
      runtimeClass = null;
      isolation = Isolation.SHARED_KERNEL;
      return this;
    }

    /** Says which region the cluster is in, for specs that require one. */
    public Builder region(String name) {
      region = word(name, "A region");
      return this;
    }

    /** Adds a Secret of the namespace with which nodes pull images. */
    public Builder pullSecret(String name) {
      pullSecrets.add(name(name, NAME, "Secret"));
      return this;
    }

    /** Adds a label that a node must have. */
    public Builder nodeSelector(String key, String value) {
      nodeSelector.put(word(key, "A label's key"), Objects.requireNonNull(value));
      return this;
    }

    /** Lets pods run on nodes with a taint of this key, whatever its value and effect. */
    public Builder tolerate(String key) {
      tolerated.add(new Options.Taint(word(key, "A taint's key"), null));
      return this;
    }

    /** Lets pods run on nodes with a taint of this key and value, whatever its effect. */
    public Builder tolerate(String key, String value) {
      tolerated.add(new Options.Taint(word(key, "A taint's key"), Objects.requireNonNull(value)));
      return this;
    }

    /** Adds a label to each pod. Cordon's own keys are refused, as are those that grant a right. */
    public Builder label(String key, String value) {
      labels.put(Metadata.requireHarmless(key), Objects.requireNonNull(value));
      return this;
    }

    /**
     * Adds an annotation to each pod, such as {@code karpenter.sh/do-not-disrupt}. Cordon's own
     * keys are refused, as are those that grant a right.
     */
    public Builder annotation(String key, String value) {
      annotations.put(Metadata.requireHarmless(key), Objects.requireNonNull(value));
      return this;
    }

    /** Gives pods the priority of this PriorityClass, which must not be one of the system's. */
    public Builder priorityClass(String name) {
      Require.that(
          !name.startsWith("system-"),
          Text.quote(name) + " would let a sandbox preempt the cluster's own pods. Name another.");
      priorityClass = name(name, NAME, "PriorityClass");
      return this;
    }

    /**
     * Asks for a pod that the Pod Security level {@code baseline} admits, with neither {@code
     * SYS_ADMIN} nor {@code NET_ADMIN}. The RuntimeClass must be gVisor's, since no other lets the
     * supervisor build the sandbox in a user namespace.
     */
    public Builder baselinePodSecurity() {
      baseline = true;
      return this;
    }

    /**
     * Reserves this share of a pod's memory and CPU limits on its node. The default is 0.1, since
     * most sandboxes are idle. At 1, nodes are never overbooked.
     */
    public Builder requestShare(double share) {
      Require.that(
          share > 0 && share <= 1,
          "The share to request must be above 0 and at most 1, not " + share + ".");
      requestShare = share;
      return this;
    }

    /** Gives a pod this long to start, with the pull of its image. The default is 5 minutes. */
    public Builder startTimeout(Duration timeout) {
      startTimeout = within(timeout, Duration.ofSeconds(1), "The start timeout");
      return this;
    }

    /**
     * Lets a pod that fits no node wait for one until the start timeout, as a cluster autoscaler
     * needs. By default, opening fails at once.
     */
    public Builder waitForNode() {
      waitForNode = true;
      return this;
    }

    /**
     * Leaves room to extend a session by this much in all, since a pod's deadline cannot be moved
     * later. The default is 8 hours.
     */
    public Builder extensionRoom(Duration room) {
      extensionRoom = within(room, Duration.ZERO, "The room for extensions");
      return this;
    }

    /** Accepts specs with mounts. The mounted folders' files are then sent to the cluster. */
    public Builder allowMounts() {
      mounts = true;
      return this;
    }

    /** Returns the backend. It does not reach the cluster yet. */
    public Kubernetes build() {
      Require.that(
          !baseline || isolation == Isolation.USER_SPACE_KERNEL,
          "baselinePodSecurity() needs gVisor. On Linux's own kernel, the supervisor cannot enforce"
              + " the limits without SYS_ADMIN.");
      return new Kubernetes(
          new Options(
              kubeconfig,
              context,
              namespace,
              image,
              runtimeClass,
              isolation,
              region,
              List.copyOf(pullSecrets),
              Map.copyOf(nodeSelector),
              List.copyOf(tolerated),
              Map.copyOf(labels),
              Map.copyOf(annotations),
              priorityClass,
              baseline,
              requestShare,
              startTimeout,
              waitForNode,
              extensionRoom,
              mounts));
    }

    private static String name(String name, String pattern, String kind) {
      Require.that(
          name.matches(pattern),
          "%s cannot name a %s. Use lower-case letters, digits and hyphens."
              .formatted(Text.quote(name), kind));
      return name;
    }

    private static String word(String text, String what) {
      Require.that(
          !text.isBlank() && text.equals(text.strip()),
          what + " must not be empty or have spaces around it: " + Text.quote(text));
      return text;
    }

    private static Duration within(Duration time, Duration least, String what) {
      Require.that(
          time.compareTo(least) >= 0 && time.compareTo(LONGEST) <= 0,
          "%s must be from %s to a year, not %s.".formatted(what, Text.duration(least), time));
      return time;
    }
  }
}
