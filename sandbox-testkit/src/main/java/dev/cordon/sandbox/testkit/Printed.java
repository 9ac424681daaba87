package dev.cordon.sandbox.testkit;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.cordon.sandbox.internal.Text;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.ByteBuffer;
import java.nio.CharBuffer;
import java.nio.charset.CharsetDecoder;
import java.nio.charset.CodingErrorAction;
import java.util.Arrays;
import java.util.Optional;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** One of a run's two streams: kept for the result and a reader, and passed on to listeners. */
final class Printed {
  private final Optional<Consumer<String>> listener;
  private final @Nullable OutputStream copy;
  private final CharsetDecoder decoder =
      UTF_8.newDecoder().onMalformedInput(CodingErrorAction.REPLACE);
  private ByteBuffer undecoded = ByteBuffer.allocate(0);
  private byte[] kept = {};
  private int size;
  private int read;
  private boolean discarded;
  private @Nullable String broken;

  Printed(Optional<Consumer<String>> listener, Optional<OutputStream> copy) {
    this.listener = listener;
    this.copy = copy.orElse(null);
  }

  void keep(byte[] bytes) {
    if (size + bytes.length > kept.length) {
      kept = Arrays.copyOf(kept, Math.max(size + bytes.length, 2 * size));
    }
    System.arraycopy(bytes, 0, kept, size, bytes.length);
    size += bytes.length;
  }

  byte[] all() {
    return Arrays.copyOf(kept, size);
  }

  /** Called without the lock, by the one thread that is playing the run. */
  void passOn(byte[] bytes, boolean last) throws IOException {
    if (copy != null && bytes.length > 0) {
      copy.write(bytes);
      copy.flush();
    }
    if (listener.isPresent()) {
      undecoded =
          ByteBuffer.allocate(undecoded.remaining() + bytes.length)
              .put(undecoded)
              .put(bytes)
              .flip();
      CharBuffer text = CharBuffer.allocate(undecoded.remaining());
      decoder.decode(undecoded, text, last);
      if (text.flip().hasRemaining()) {
        listener.get().accept(text.toString());
      }
    }
  }

  int unread() {
    return discarded ? 0 : size - read;
  }

  boolean isReadable() {
    return unread() > 0 || broken != null;
  }

  int take(byte[] buffer, int offset, int length) throws IOException {
    int count = Math.min(length, unread());
    if (count == 0 && broken != null) {
      throw new IOException(broken);
    }
    System.arraycopy(kept, read, buffer, offset, count);
    read += count;
    return count == 0 ? -1 : count;
  }

  /** Makes a reader fail at the end, so that it does not take a part for the whole. */
  void breakOff(String why) {
    broken = why;
  }

  void discard() {
    discarded = true;
    breakOff("The stream is closed.");
  }

  /** Cuts the middle out of bytes that are over the limit, between characters. */
  static byte[] headAndTail(byte[] bytes, int limit) {
    int head = limit / 2;
    int tail = bytes.length - (limit - head);
    for (int i = 0; i < 3; i++) {
      head -= Text.continues(bytes[head]) ? 1 : 0;
      tail += Text.continues(bytes[tail]) ? 1 : 0;
    }
    ByteArrayOutputStream cut = new ByteArrayOutputStream();
    cut.write(bytes, 0, head);
    cut.writeBytes(("\n[... " + (tail - head) + " bytes cut ...]\n").getBytes(UTF_8));
    cut.write(bytes, tail, bytes.length - tail);
    return cut.toByteArray();
  }
}
