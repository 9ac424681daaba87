package dev.cordon.sandbox.core.internal.guest;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.cordon.sandbox.internal.Text;
import java.io.ByteArrayOutputStream;
import java.nio.ByteBuffer;
import java.nio.CharBuffer;
import java.nio.charset.CharsetDecoder;

/** Turns a guest's bytes, which need not be UTF-8, into text. */
final class Utf8 {
  private static final int ESCAPE = 0xdc00;

  private Utf8() {}

  /** Returns the length without a last character that is still missing bytes. */
  static int wholePrefix(byte[] data, int length) {
    for (int back = 1; back <= Math.min(3, length); back++) {
      int lead = data[length - back] & 0xff;
      if (!Text.continues((byte) lead)) {
        int needed = lead >= 0xf8 ? 1 : lead >= 0xf0 ? 4 : lead >= 0xe0 ? 3 : lead >= 0xc0 ? 2 : 1;
        return needed > back ? length - back : length;
      }
    }
    return length;
  }

  /**
   * Decodes a file name so that {@link #nameBytes} restores it: a stray byte is a lone surrogate.
   */
  static String name(byte[] bytes) {
    CharsetDecoder decoder = UTF_8.newDecoder();
    ByteBuffer in = ByteBuffer.wrap(bytes);
    CharBuffer out = CharBuffer.allocate(bytes.length);
    while (decoder.decode(in, out, true).isError()) {
      out.put((char) (ESCAPE | (in.get() & 0xff)));
    }
    return out.flip().toString();
  }

  static boolean isStrayByte(int codePoint) {
    return codePoint >= ESCAPE + 0x80 && codePoint <= ESCAPE + 0xff;
  }

  static byte[] nameBytes(String name) {
    ByteArrayOutputStream out = new ByteArrayOutputStream();
    name.codePoints()
        .forEach(
            point -> {
              if (isStrayByte(point)) {
                out.write(point - ESCAPE);
              } else {
                out.writeBytes(Character.toString(point).getBytes(UTF_8));
              }
            });
    return out.toByteArray();
  }
}
