package dev.cordon.sandbox;

import dev.cordon.sandbox.internal.ValueObject;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.Map;

/** What came out of a sandbox and what did not, in a sync of its mounts, a save or an export. */
public final class SyncReport extends ValueObject {
  private final int changed;
  private final Map<String, String> leftOut;

  private SyncReport(int changed, Map<String, String> leftOut) {
    this.changed = changed;
    this.leftOut = Collections.unmodifiableMap(new LinkedHashMap<>(leftOut));
  }

  /** Creates a report. For providers and tests. */
  public static SyncReport of(int changed, Map<String, String> leftOut) {
    return new SyncReport(changed, leftOut);
  }

  /** Returns how many files, folders and links were made, changed or deleted. */
  public int changed() {
    return changed;
  }

  /**
   * Returns the paths in the sandbox whose changes did not come back, each with the reason. A
   * mount's own path stands for all that it holds. The workload chose these names.
   */
  public Map<String, String> leftOut() {
    return leftOut;
  }

  /** Returns whether every change came back. */
  public boolean isComplete() {
    return leftOut.isEmpty();
  }

  @Override
  public String toString() {
    return changed + " changed, " + leftOut.size() + " left out";
  }
}
