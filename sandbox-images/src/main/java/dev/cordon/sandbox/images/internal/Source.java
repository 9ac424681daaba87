package dev.cordon.sandbox.images.internal;

import java.io.IOException;
import java.io.InputStream;

/** A place that holds an image. */
interface Source extends AutoCloseable {
  /** Finds the image for this machine. */
  Manifest resolve() throws IOException;

  /** Opens a manifest, a configuration or a layer. The caller checks the digest. */
  InputStream open(Manifest.Blob blob) throws IOException;

  @Override
  default void close() throws IOException {}
}
