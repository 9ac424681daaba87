package dev.cordon.sandbox.siem.internal.delivery;

import java.io.ByteArrayOutputStream;
import java.util.Optional;
import java.util.function.Consumer;

/** Keeps the start of a response body, so that no server can fill the heap. */
final class BodyStart implements Consumer<Optional<byte[]>> {
  private static final int LARGEST = 1 << 20;

  private final ByteArrayOutputStream kept = new ByteArrayOutputStream();

  @Override
  public void accept(Optional<byte[]> chunk) {
    chunk.ifPresent(bytes -> kept.write(bytes, 0, Math.min(bytes.length, LARGEST - kept.size())));
  }

  byte[] bytes() {
    return kept.toByteArray();
  }
}
