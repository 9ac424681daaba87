package dev.cordon.sandbox.wasm.internal.guest;

import java.io.InputStream;
import java.io.OutputStream;
import java.security.SecureRandom;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.UnaryOperator;
import run.endive.log.Logger;
import run.endive.runtime.ImportFunction;
import run.endive.runtime.ImportValues;
import run.endive.runtime.Memory;
import run.endive.runtime.WasmFunctionHandle;
import run.endive.wasi.WasiOptions;
import run.endive.wasi.WasiPreview1;

/**
 * WASI for one task: the library's, held to the session's limits. The library checks addresses, but
 * allocates by any length and offset that it is given, so those are bounded here.
 */
final class SystemCalls implements AutoCloseable {
  private static final int EFAULT = 21;
  private static final int EINVAL = 28;
  private static final int EIO = 29;
  private static final int EMFILE = 33;
  private static final int ENAMETOOLONG = 37;
  private static final int ENOSPC = 51;
  private static final int ENOTSUP = 58;
  private static final int CREATE = 1;
  private static final int MOST_OPEN = 1024;
  private static final int FROM_HERE = 1;
  private static final int MOST_BUFFERS = 1024;
  // A message of the line must pass in one piece.
  private static final int MOST_AT_ONCE = 2 * Line.LARGEST;
  // The file system counts blocks in an int. Twice this is still far from overflowing it.
  private static final long FURTHEST = 1L << 41;

  private static final Logger SILENT =
      new Logger() {
        @Override
        public void log(Level level, String message, Throwable thrown) {}

        @Override
        public boolean isLoggable(Level level) {
          return false;
        }
      };

  private final Disk disk;
  private final WasiPreview1 wasi;
  private final Map<String, ImportFunction> functions = new LinkedHashMap<>();
  private int open;

  /** Every folder of the options must be one of this disk. */
  SystemCalls(Disk disk, WasiOptions.Builder options) {
    this.disk = disk;
    wasi = WasiPreview1.builder().withLogger(SILENT).withOptions(options.build()).build();
    for (ImportFunction function : wasi.toHostFunctions()) {
      functions.put(function.name(), function);
    }
    // The library would point a symbolic link at another file than the one that was named.
    for (String name :
        List.of("sock_accept", "sock_recv", "sock_send", "sock_shutdown", "path_symlink")) {
      wrap(name, call -> (instance, args) -> errno(ENOTSUP));
    }
    for (String name : List.of("fd_read", "fd_pread", "fd_write", "fd_pwrite")) {
      wrap(name, SystemCalls::transferring);
    }
    wrap("fd_write", this::writing);
    wrap("fd_pwrite", call -> reaching(writing(call), 3));
    wrap("fd_allocate", call -> reaching(reaching(writing(call), 1), 2));
    wrap("fd_filestat_set_size", call -> reaching(writing(call), 1));
    wrap("fd_seek", SystemCalls::seeking);
    for (String name : List.of("path_readlink", "path_remove_directory", "path_unlink_file")) {
      wrap(name, call -> naming(call, 1));
    }
    for (String name : List.of("path_filestat_get", "path_filestat_set_times")) {
      wrap(name, call -> naming(call, 2));
    }
    wrap("path_create_directory", call -> naming(creating(call), 1));
    wrap("path_link", call -> naming(naming(creating(call), 2), 5));
    wrap("path_rename", call -> naming(naming(call, 1), 4));
    wrap("path_open", call -> naming(opening(call), 2));
    wrap("fd_close", call -> (instance, args) -> counting(call.apply(instance, args), -1));
  }

  static WasiOptions.Builder options(InputStream in, OutputStream out, OutputStream errors) {
    return WasiOptions.builder()
        .withRandom(new SecureRandom())
        .withStdin(in, false)
        .withStdout(out, false)
        .withStderr(errors, false)
        .withThrowOnExit0(true);
  }

  /** Puts something in front of a call. */
  void wrap(String name, UnaryOperator<WasmFunctionHandle> wrapper) {
    ImportFunction old = Objects.requireNonNull(functions.get(name));
    functions.put(
        name,
        new ImportFunction(old.module(), name, old.functionType(), wrapper.apply(old.handle())));
  }

  WasmFunctionHandle function(String name) {
    return Objects.requireNonNull(functions.get(name)).handle();
  }

  ImportValues.Builder imports() {
    return ImportValues.builder().addFunction(functions.values().toArray(ImportFunction[]::new));
  }

  static long[] errno(int number) {
    return new long[] {number};
  }

  /** A file in memory fails for one reason only, which the library does not name. */
  private WasmFunctionHandle writing(WasmFunctionHandle call) {
    return (instance, args) -> {
      long[] result = call.apply(instance, args);
      if (args[0] <= 2) {
        return result;
      }
      disk.changed();
      return result[0] == EIO ? errno(ENOSPC) : result;
    };
  }

  /**
   * Passes on only the first buffer that is not empty, and only so much of it, which WASI allows.
   * With more, a read into one could change the length of the next after it had been checked.
   */
  private static WasmFunctionHandle transferring(WasmFunctionHandle call) {
    return (instance, args) -> {
      Memory memory = instance.memory();
      if (args[2] < 0 || args[2] > MOST_BUFFERS) {
        return errno(EINVAL);
      }
      if (!isIn(memory, args[1], 8 * args[2])) {
        return errno(EFAULT);
      }
      for (int at = (int) args[1]; at < args[1] + 8 * args[2]; at += 8) {
        int length = memory.readInt(at + 4);
        if (length == 0) {
          continue;
        }
        if (!isIn(memory, memory.readInt(at), length)) {
          return errno(EFAULT);
        }
        long[] one = args.clone();
        one[1] = at;
        one[2] = 1;
        if (length <= MOST_AT_ONCE) {
          return call.apply(instance, one);
        }
        memory.writeI32(at + 4, MOST_AT_ONCE);
        long[] result = call.apply(instance, one);
        memory.writeI32(at + 4, length);
        return result;
      }
      return call.apply(instance, args);
    };
  }

  private static boolean isIn(Memory memory, long at, long length) {
    return at >= 0 && length >= 0 && at + length <= (long) memory.pages() * Memory.PAGE_SIZE;
  }

  private static WasmFunctionHandle reaching(WasmFunctionHandle call, int offsetAt) {
    return (instance, args) ->
        args[offsetAt] < 0
            ? errno(EINVAL)
            : args[offsetAt] > FURTHEST ? errno(ENOSPC) : call.apply(instance, args);
  }

  /** Steps add up, so one that leads too far is taken back. */
  private static WasmFunctionHandle seeking(WasmFunctionHandle call) {
    return (instance, args) -> {
      if (args[1] > FURTHEST) {
        return errno(EINVAL);
      }
      long[] result = call.apply(instance, args);
      if (result[0] == 0
          && args[2] == FROM_HERE
          && instance.memory().readLong((int) args[3]) > 2 * FURTHEST) {
        call.apply(instance, args[0], -args[1], FROM_HERE, args[3]);
        return errno(EINVAL);
      }
      return result;
    };
  }

  /** Checks the path whose address is that argument, and whose length is the next. */
  private static WasmFunctionHandle naming(WasmFunctionHandle call, int pathAt) {
    return (instance, args) -> {
      long length = args[pathAt + 1];
      if (!isIn(instance.memory(), args[pathAt], length)) {
        return errno(EFAULT);
      }
      return length > Disk.LONGEST_PATH
              || Disk.isTooLong(instance.memory().readString((int) args[pathAt], (int) length))
          ? errno(ENAMETOOLONG)
          : call.apply(instance, args);
    };
  }

  private WasmFunctionHandle creating(WasmFunctionHandle call) {
    return (instance, args) ->
        disk.hasRoomForAnEntry() ? call.apply(instance, args) : errno(ENOSPC);
  }

  private WasmFunctionHandle opening(WasmFunctionHandle call) {
    WasmFunctionHandle create = creating(call);
    return (instance, args) ->
        open >= MOST_OPEN
            ? errno(EMFILE)
            : counting(((args[4] & CREATE) != 0 ? create : call).apply(instance, args), 1);
  }

  private long[] counting(long[] result, int change) {
    open += result[0] == 0 ? change : 0;
    return result;
  }

  @Override
  public void close() {
    wasi.close();
  }
}
