package dev.cordon.sandbox.gvisor.internal.image;

import dev.cordon.sandbox.gvisor.PullProgress;

/** Is told how far a pull has come. */
@FunctionalInterface
public interface PullListener {
  void report(String image, PullProgress.Stage stage, long bytes, long totalBytes);
}
