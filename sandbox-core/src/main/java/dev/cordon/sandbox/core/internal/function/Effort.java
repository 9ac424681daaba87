package dev.cordon.sandbox.core.internal.function;

import dev.cordon.sandbox.core.internal.HeapBudget;

/**
 * What checking one call's arguments may still take. A short text can make a recursive schema or a
 * pattern take exponential time, so both are metered, in proportion to the text.
 */
final class Effort {
  private final HeapBudget.Account heap;
  private long bytes;
  private long reads;
  private int values;

  Effort(HeapBudget.Account heap, int length) {
    this.heap = heap;
    bytes = (16 << 20) + 1024L * length;
    reads = 10_000_000 + 64L * length;
  }

  /** Counts what a step may allocate, which bounds the number of steps too. */
  void allocate(long count) {
    bytes -= count;
    if (bytes < 0) {
      throw tooMuch();
    }
    if (!heap.tryTake(count)) {
      throw Refusal.noRoom();
    }
  }

  /** Counts one more value of the arguments, which may allocate this much. */
  void value(long count) {
    values++;
    allocate(count);
  }

  int values() {
    return values;
  }

  /** Returns the same text, each look at which is counted. */
  CharSequence metered(String text) {
    return new CharSequence() {
      @Override
      public char charAt(int index) {
        if (--reads < 0) {
          throw tooMuch();
        }
        return text.charAt(index);
      }

      @Override
      public int length() {
        return text.length();
      }

      @Override
      public CharSequence subSequence(int start, int end) {
        return metered(text.substring(start, end));
      }

      @Override
      public String toString() {
        return text;
      }
    };
  }

  static Refusal tooMuch() {
    return Refusal.invalid(
        "The arguments take too much work to check against the schema. Send shorter or flatter"
            + " values.");
  }
}
