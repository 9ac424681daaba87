package dev.cordon.sandbox.tools;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.nio.ByteBuffer;
import java.nio.CharBuffer;
import java.nio.charset.CodingErrorAction;

/** What a process has printed and the model has not read. When it is full, the oldest goes. */
final class Unread {
  private static final int MOST = 128 << 10;

  /** Some output, with how many characters were lost before it and how many wait after it. */
  record Part(String text, long lost, int waiting) {}

  private final StringBuilder text = new StringBuilder();
  private long lost;

  synchronized void add(String more) {
    text.append(more);
    if (text.length() > MOST) {
      dropBefore(text.length() - MOST * 3 / 4);
    }
  }

  private void dropBefore(int at) {
    int line = text.indexOf("\n", at);
    int end = line >= 0 && line < at + 200 ? line + 1 : at;
    end += end < text.length() && Character.isLowSurrogate(text.charAt(end)) ? 1 : 0;
    lost += end;
    text.delete(0, end);
  }

  synchronized boolean has(String wanted) {
    return wanted.isEmpty() ? !text.isEmpty() : text.indexOf(wanted) >= 0;
  }

  /** Takes whole lines within so many bytes, as a terminal would show them. */
  synchronized Part take(int bytes, boolean latest) {
    String shown = Terminal.show(text.toString());
    text.setLength(0);
    text.append(shown, Math.max(0, shown.length() - MOST), shown.length());
    lost += shown.length() - text.length();
    while (latest && fitting(bytes) < text.length()) {
      dropBefore(text.length() - Math.min(text.length() - 1, fitting(bytes)));
    }
    int end = fitting(bytes);
    int line = end < text.length() ? text.lastIndexOf("\n", end - 1) + 1 : end;
    end = line > 0 ? line : end;
    Part part = new Part(text.substring(0, end), lost, text.length() - end);
    text.delete(0, end);
    lost = 0;
    return part;
  }

  private int fitting(int bytes) {
    CharBuffer characters = CharBuffer.wrap(text);
    UTF_8
        .newEncoder()
        .onMalformedInput(CodingErrorAction.REPLACE)
        .encode(characters, ByteBuffer.allocate(Math.min(bytes, 3 * MOST)), true);
    return characters.position();
  }
}
