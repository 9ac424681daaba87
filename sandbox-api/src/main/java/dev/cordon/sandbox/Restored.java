package dev.cordon.sandbox;

import dev.cordon.sandbox.internal.ValueObject;

/** What a session found in its workspace when it opened. */
public final class Restored extends ValueObject {
  /** What came back. May gain constants. */
  public enum Kept {
    /** Nothing had been saved. */
    NOTHING,
    /** What had been saved has expired. */
    EXPIRED,
    /** The files in {@code /workspace} and the home folder. */
    FILES,
    /** The whole sandbox, as from a snapshot: all files, processes and variables. */
    VARIABLES
  }

  private final Kept kept;
  private final boolean complete;

  private Restored(Kept kept, boolean complete) {
    this.kept = kept;
    this.complete = complete;
  }

  /** Describes an opening. For providers and tests. */
  public static Restored of(Kept kept, boolean complete) {
    return new Restored(kept, complete);
  }

  /** Returns what came back. */
  public Kept kept() {
    return kept;
  }

  /**
   * Returns false if the last session ended without saving all that it had, as when its JVM was
   * killed. What it changed after its last save is then gone.
   */
  public boolean isComplete() {
    return complete;
  }

  @Override
  public String toString() {
    return kept + (complete ? "" : " as of an earlier save");
  }
}
