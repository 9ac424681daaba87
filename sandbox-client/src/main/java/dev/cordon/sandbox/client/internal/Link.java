package dev.cordon.sandbox.client.internal;

import java.io.InputStream;
import java.io.OutputStream;

/** The standard streams of a supervisor that runs at a provider. */
public interface Link {
  InputStream output();

  OutputStream input();

  /** Returns the end of its standard error. */
  String lastWords();

  /** Cuts both directions, from any thread. */
  void close();
}
