package dev.cordon.sandbox.core.internal.desktop;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.cordon.sandbox.core.internal.BulkOutput;
import java.io.ByteArrayOutputStream;

/** Keeps the start of what the sandbox says. */
final class Excerpt extends BulkOutput {
  private static final int LONGEST = 2000;

  private final ByteArrayOutputStream kept = new ByteArrayOutputStream();

  @Override
  protected void put(byte[] buffer, int offset, int length) {
    kept.write(buffer, offset, Math.min(length, LONGEST - kept.size()));
  }

  String text() {
    return kept.toString(UTF_8).strip();
  }
}
