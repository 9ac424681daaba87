package dev.cordon.sandbox.core.internal.backend;

import dev.cordon.sandbox.SessionUsage;

/** A machine that is measured from outside, where its workload cannot falsify the figures. */
public interface Metered {
  /** Fills in its CPU time and memory, unless it has gone. It does not thaw the machine. */
  void measure(SessionUsage.Builder usage);
}
