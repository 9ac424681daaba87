package dev.cordon.sandbox;

import dev.cordon.sandbox.internal.ValueObject;
import java.time.Instant;

/** A workspace as a listing saw it. */
public final class WorkspaceInfo extends ValueObject {
  private final WorkspaceId id;
  private final long size;
  private final Instant savedAt;
  private final Instant expiresAt;
  private final boolean open;

  private WorkspaceInfo(
      WorkspaceId id, long size, Instant savedAt, Instant expiresAt, boolean open) {
    this.id = id;
    this.size = size;
    this.savedAt = savedAt;
    this.expiresAt = expiresAt;
    this.open = open;
  }

  /** Describes a workspace. For providers and tests. */
  public static WorkspaceInfo of(
      WorkspaceId id, long size, Instant savedAt, Instant expiresAt, boolean open) {
    return new WorkspaceInfo(id, size, savedAt, expiresAt, open);
  }

  /** Returns which workspace it is. */
  public WorkspaceId id() {
    return id;
  }

  /** Returns the bytes that its files add up to. */
  public long size() {
    return size;
  }

  /** Returns when it was last saved, or made if it has yet to be. */
  public Instant savedAt() {
    return savedAt;
  }

  /** Returns when it is deleted if it stays unused. One that is open does not expire. */
  public Instant expiresAt() {
    return expiresAt;
  }

  /** Returns whether a session has it. */
  public boolean isOpen() {
    return open;
  }

  @Override
  public String toString() {
    return id + ", " + size + " bytes";
  }
}
