package dev.cordon.sandbox.core.internal.guest;

import dev.cordon.sandbox.internal.Text;

/** Finds where a guest's bytes, which need not be UTF-8, can be cut. */
final class Utf8 {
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
}
