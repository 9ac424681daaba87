package dev.cordon.sandbox.wasm.internal.guest;

import run.endive.runtime.ByteArrayMemory;
import run.endive.runtime.Instance;
import run.endive.runtime.Memory;
import run.endive.runtime.TableInstance;
import run.endive.wasm.types.MemoryLimits;
import run.endive.wasm.types.Table;
import run.endive.wasm.types.TableLimits;

/** The memory limit, which all of a session's linear memories and tables share. */
final class MemoryBudget {
  // An entry is an index and one or two references, and growing copies them.
  private static final int BYTES_AN_ENTRY = 24;

  /** A module's first memory or table does not fit. */
  static final class Exhausted extends RuntimeException {
    private static final long serialVersionUID = 1L;

    Exhausted() {
      super("There is too little memory left to start it.");
    }
  }

  /** What one task holds. Only that task's thread uses it. */
  final class Account {
    private long held;
    private boolean refused;

    boolean take(long bytes) {
      boolean granted = change(bytes);
      held += granted ? bytes : 0;
      refused |= !granted;
      return granted;
    }

    /** Returns whether anything has been refused since the last time of asking. */
    boolean wasRefused() {
      boolean was = refused;
      refused = false;
      return was;
    }

    void release() {
      take(-held);
    }

    Memory newMemory(MemoryLimits limits) {
      require((long) limits.initialPages() * Memory.PAGE_SIZE);
      return new MeteredMemory(new ByteArrayMemory(limits), this);
    }

    TableInstance newTable(Table declared, int initial) {
      TableLimits limits = declared.limits();
      require(limits.min() * BYTES_AN_ENTRY);
      // A table that grows changes its limits, which the module's other instances must not see.
      Table own =
          new Table(
              declared.elementType(),
              new TableLimits(limits.min(), limits.max()),
              declared.initialize());
      return new TableInstance(own, initial) {
        @Override
        public int grow(int size, int value, Instance instance) {
          return mayGrow(size) ? super.grow(size, value, instance) : -1;
        }

        @Override
        public int growWithRef(int size, Object value, Instance instance) {
          return mayGrow(size) ? super.growWithRef(size, value, instance) : -1;
        }

        private boolean mayGrow(int more) {
          return more >= 0
              && (long) size() + more <= limits().max()
              && take((long) more * BYTES_AN_ENTRY);
        }
      };
    }

    private void require(long bytes) {
      if (!take(bytes)) {
        throw new Exhausted();
      }
    }
  }

  private final long limit;
  private long used;
  private long peak;

  MemoryBudget(long limit) {
    this.limit = limit;
  }

  Account open() {
    return new Account();
  }

  private synchronized boolean change(long bytes) {
    if (used + bytes > limit) {
      return false;
    }
    used += bytes;
    peak = Math.max(peak, used);
    return true;
  }

  synchronized long used() {
    return used;
  }

  synchronized long peak() {
    return peak;
  }
}
