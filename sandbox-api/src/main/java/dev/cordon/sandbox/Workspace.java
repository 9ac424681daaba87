package dev.cordon.sandbox;

import dev.cordon.sandbox.internal.Require;
import dev.cordon.sandbox.internal.Text;
import dev.cordon.sandbox.internal.ValueObject;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * Files that outlive a session: {@code /workspace} and the home folder, kept in the provider's
 * store under a name.
 *
 * <pre>{@code
 * SandboxSpec.builder()
 *     .agent("analyst")
 *     .workspace(Workspace.named("chat-17").expiringAfter(Duration.ofDays(7)).keepingVariables());
 * }</pre>
 *
 * <p>Sessions share a workspace only if its name, their tenant and their user are all equal. One of
 * them has it at a time.
 */
public final class Workspace extends ValueObject {
  static final Duration USUAL_TTL = Duration.ofDays(30);
  static final long USUAL_SIZE = 10L << 30;

  private final String name;
  private final @Nullable Duration ttl;
  private final @Nullable Long maxSize;
  private final Duration patience;
  private final boolean keepsVariables;

  private Workspace(
      String name,
      @Nullable Duration ttl,
      @Nullable Long maxSize,
      Duration patience,
      boolean keepsVariables) {
    this.name = Require.name(name, "A workspace's name");
    this.ttl = ttl;
    this.maxSize = maxSize;
    this.patience = patience;
    this.keepsVariables = keepsVariables;
  }

  /** Names a workspace, which is made at its first use. */
  public static Workspace named(String name) {
    return new Workspace(name, null, null, Duration.ofSeconds(30), false);
  }

  /** Returns another workspace with the same settings. */
  public Workspace withName(String name) {
    return new Workspace(name, ttl, maxSize, patience, keepsVariables);
  }

  /** Returns the same, to be deleted this long after its last use. The default is 30 days. */
  public Workspace expiringAfter(Duration ttl) {
    Require.positive(ttl, "A workspace's ttl");
    return new Workspace(name, ttl, maxSize, patience, keepsVariables);
  }

  /** Returns the same, refusing to save files that add up to more. The default is 10 GiB. */
  public Workspace withMaxSize(long bytes) {
    Require.that(
        bytes >= 1 << 10 && bytes <= 1L << 40,
        "A workspace's maxSize must be from 1KiB to 1TiB, not " + Text.size(bytes) + ".");
    return new Workspace(name, ttl, bytes, patience, keepsVariables);
  }

  /**
   * Returns the same, with this long for another session to let go of it before an open fails with
   * {@code WORKSPACE_BUSY}. The default is 30 seconds. With zero, no other session is asked to.
   */
  public Workspace waitingUpTo(Duration patience) {
    if (!Require.given(patience, "A workspace's wait").isZero()) {
      Require.positive(patience, "A workspace's wait");
    }
    return new Workspace(name, ttl, maxSize, patience, keepsVariables);
  }

  /**
   * Returns the same, also keeping the sandbox's memory when its session is idle, drained or taken
   * over. That needs {@link Capabilities.Feature#SNAPSHOTS}. Where the memory cannot be kept or
   * brought back, the files still are.
   */
  public Workspace keepingVariables() {
    return new Workspace(name, ttl, maxSize, patience, true);
  }

  /** Returns its name. */
  public String name() {
    return name;
  }

  /** Returns for how long it lasts unused. */
  public Duration ttl() {
    return Objects.requireNonNullElse(ttl, USUAL_TTL);
  }

  /** Returns the most bytes that its files may add up to. */
  public long maxSize() {
    return Objects.requireNonNullElse(maxSize, USUAL_SIZE);
  }

  /** Returns for how long an open waits for it. */
  public Duration patience() {
    return patience;
  }

  /** Returns whether the sandbox's memory is kept where it can be. */
  public boolean keepsVariables() {
    return keepsVariables;
  }

  /** Lowers what is unset to fit a ceiling's workspace, and names what is set above it. */
  Workspace within(@Nullable Workspace most, List<String> excess) {
    if (most == null) {
      excess.add("a lasting workspace is not permitted");
      return this;
    }
    if (ttl != null && ttl.compareTo(most.ttl()) > 0) {
      excess.add("the workspace would last for longer than " + Text.duration(most.ttl()));
    }
    if (maxSize != null && maxSize > most.maxSize()) {
      excess.add("the workspace could grow past " + Text.size(most.maxSize()));
    }
    return expiringAfter(Collections.min(List.of(ttl(), most.ttl())))
        .withMaxSize(Math.min(maxSize(), most.maxSize()));
  }

  @Override
  public String toString() {
    return "%s ttl=%s maxSize=%s keepVariables=%s"
        .formatted(name, Text.duration(ttl()), Text.size(maxSize()), keepsVariables);
  }
}
