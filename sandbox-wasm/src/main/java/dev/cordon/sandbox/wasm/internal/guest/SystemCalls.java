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
import run.endive.runtime.WasmFunctionHandle;
import run.endive.wasi.WasiOptions;
import run.endive.wasi.WasiPreview1;

/** WASI for one task: the library's, held to the session's limits. */
final class SystemCalls implements AutoCloseable {
  private static final int EIO = 29;
  private static final int EMFILE = 33;
  private static final int ENAMETOOLONG = 37;
  private static final int ENOSPC = 51;
  private static final int ENOTSUP = 58;
  private static final int CREATE = 1;
  private static final int MOST_OPEN = 1024;
  private static final int LONGEST_PATH = 4096;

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
    for (String name : List.of("sock_accept", "sock_recv", "sock_send", "sock_shutdown")) {
      wrap(name, call -> (instance, args) -> errno(ENOTSUP));
    }
    for (String name : List.of("fd_write", "fd_pwrite", "fd_allocate", "fd_filestat_set_size")) {
      wrap(name, this::writing);
    }
    wrap("path_create_directory", call -> naming(creating(call), 2));
    wrap("path_symlink", call -> naming(naming(creating(call), 1), 4));
    wrap("path_link", call -> naming(creating(call), 6));
    wrap("path_rename", call -> naming(call, 5));
    wrap("path_open", call -> naming(opening(call), 3));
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

  private WasmFunctionHandle naming(WasmFunctionHandle call, int lengthAt) {
    return (instance, args) ->
        args[lengthAt] > LONGEST_PATH ? errno(ENAMETOOLONG) : call.apply(instance, args);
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
