package dev.cordon.sandbox.core.internal.backend;

/**
 * A machine that can be kept from using any CPU. Nobody reads its stream meanwhile, so if it dies
 * then, its driver must say so through {@code Boot.lost}.
 */
public interface Freezable {
  /** Returns once all of the machine has stopped. With no workload running, less has to be done. */
  void freeze(boolean withWorkload);

  /** Lets the machine run on, if it was frozen. */
  void thaw();
}
