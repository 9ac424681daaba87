package dev.cordon.sandbox.images.internal;

/** Is told how far a pull has come. */
@FunctionalInterface
public interface PullListener {
  /** What a pull is doing. gVisor's public PullProgress has the same names. */
  enum Stage {
    FETCHING,
    UNPACKING,
    DONE
  }

  void report(String image, Stage stage, long bytes, long totalBytes);
}
