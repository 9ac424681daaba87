package dev.cordon.sandbox.internal;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.ByteArrayOutputStream;
import java.nio.ByteBuffer;
import java.nio.CharBuffer;
import java.nio.charset.CharsetDecoder;

/** UTF-8 that survives a round trip whatever its bytes: a stray byte is a lone surrogate. */
public final class RawText {
  private static final int ESCAPE = 0xdc00;

  private RawText() {}

  public static String decode(byte[] bytes) {
    CharsetDecoder decoder = UTF_8.newDecoder();
    ByteBuffer in = ByteBuffer.wrap(bytes);
    CharBuffer out = CharBuffer.allocate(bytes.length);
    while (decoder.decode(in, out, true).isError()) {
      out.put((char) (ESCAPE | (in.get() & 0xff)));
    }
    return out.flip().toString();
  }

  public static boolean isStrayByte(int codePoint) {
    return codePoint >= ESCAPE + 0x80 && codePoint <= ESCAPE + 0xff;
  }

  public static byte[] encode(String text) {
    ByteArrayOutputStream out = new ByteArrayOutputStream(text.length());
    int written = 0;
    for (int at = 0; at < text.length(); at = text.offsetByCodePoints(at, 1)) {
      if (isStrayByte(text.codePointAt(at))) {
        out.writeBytes(text.substring(written, at).getBytes(UTF_8));
        out.write(text.charAt(at) - ESCAPE);
        written = at + 1;
      }
    }
    out.writeBytes(text.substring(written).getBytes(UTF_8));
    return out.toByteArray();
  }
}
