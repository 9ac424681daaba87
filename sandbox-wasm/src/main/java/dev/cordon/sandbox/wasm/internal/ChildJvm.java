package dev.cordon.sandbox.wasm.internal;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.cordon.sandbox.Limit;
import dev.cordon.sandbox.Limits;
import dev.cordon.sandbox.SandboxException;
import dev.cordon.sandbox.TeardownReport;
import dev.cordon.sandbox.core.internal.Threads;
import dev.cordon.sandbox.core.spi.Machine;
import dev.cordon.sandbox.core.spi.Remains;
import java.io.File;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * One sandbox's JVM. Its standard input is the channel, so it hears of the application's death
 * however that comes, and halts.
 */
final class ChildJvm implements Machine {
  private static final String MAIN = "dev.cordon.sandbox.wasm.internal.guest.Supervisor";
  // For the interpreters' code and first state, a module being compiled, and messages on their way.
  private static final long OWN_HEAP = 384L << 20;
  private static final long LARGEST_HEAP = 30L << 30;
  private static final int OUT_OF_MEMORY = 3;
  private static final int LAST_WORDS = 4096;
  private static final Duration TIME_TO_DIE = Duration.ofSeconds(15);

  private static final List<String> OPTIONS =
      List.of(
          "-XX:+IgnoreUnrecognizedVMOptions",
          "-XX:+UseSerialGC",
          "-Xms128m",
          "-Xmn48m",
          "-XX:MaxMetaspaceSize=512m",
          "-XX:+ExitOnOutOfMemoryError",
          // A function of WebAssembly is often a huge method.
          "-XX:-DontCompileHugeMethods",
          "-XX:CompileCommand=quiet",
          // The interpreters' functions fit the quick compiler only with nothing inlined.
          "-XX:CompileCommand=dontinline,io/trino/wasm/python/*.*",
          "-XX:CompileCommand=dontinline,io/roastedroot/quickjs4j/*.*",
          // Their two main loops never fit it, and take the other one longer than most sessions
          // last.
          "-XX:CompileCommand=exclude,*/PythonMachineFuncGroup_0.func_3159",
          "-XX:CompileCommand=exclude,*/JavyPluginModuleMachineFuncGroup_0.func_506",
          // Standard output is the channel, and nothing is to be left on the host.
          "-XX:+DisplayVMOutputToStderr",
          "-Xlog:disable",
          "-XX:+ErrorFileToStderr",
          "-XX:-CreateCoredumpOnCrash",
          "-XX:-DumpReplayDataOnError",
          "-XX:-UsePerfData",
          "-XX:+DisableAttachMechanism",
          "-Dio.netty.noUnsafe=true",
          "-Dio.netty.machineId=00:00:00:00:00:00",
          "-Dslf4j.internal.verbosity=ERROR");

  private final Process process;
  private final CompletableFuture<String> lastWords;

  ChildJvm(List<Path> classPath, Limits limits) {
    // Files are kept in the heap too. Each is held to its own limit inside, and this is the
    // backstop.
    long heap = Math.min(OWN_HEAP + (limits.memory() + limits.disk()) / 8 * 9, LARGEST_HEAP);
    List<String> command =
        new ArrayList<>(List.of(launcher().toString(), "-Xmx" + (heap >> 20) + "m"));
    command.addAll(OPTIONS);
    command.add("-cp");
    command.add(
        classPath.stream().map(Path::toString).collect(Collectors.joining(File.pathSeparator)));
    command.add(MAIN);
    ProcessBuilder builder = new ProcessBuilder(command);
    // The locale only tells the JVM how the names on its class path are encoded.
    builder.environment().keySet().retainAll(Set.of("LANG", "LC_ALL", "LC_CTYPE"));
    try {
      process = builder.start();
    } catch (IOException e) {
      throw new SandboxException(
          SandboxException.Code.START_FAILED,
          "The sandbox's JVM could not be started: " + e.getMessage(),
          e);
    }
    lastWords = CompletableFuture.supplyAsync(this::readErrors, Threads.POOL);
  }

  static Path launcher() {
    Path bin = Path.of(System.getProperty("java.home", ""), "bin");
    return Stream.of("java", "java.exe")
        .map(bin::resolve)
        .filter(path -> path.isAbsolute() && Files.isExecutable(path))
        .findFirst()
        .orElseThrow(
            () ->
                new SandboxException(
                    SandboxException.Code.BACKEND_UNAVAILABLE,
                    "WebAssembly runs in a second JVM, and "
                        + bin
                        + " has no java. Use a runtime that has its launcher."));
  }

  private String readErrors() {
    byte[] last = {};
    try (InputStream errors = process.getErrorStream()) {
      for (byte[] more = errors.readNBytes(LAST_WORDS);
          more.length > 0;
          more = errors.readNBytes(LAST_WORDS)) {
        last = more;
      }
    } catch (IOException e) {
      // It has been killed, and what it said before stands.
    }
    return new String(last, UTF_8);
  }

  @Override
  public InputStream output() {
    return process.getInputStream();
  }

  @Override
  public OutputStream input() {
    return process.getOutputStream();
  }

  @Override
  public Enclosure enclosure() {
    return Enclosure.CONTAINER;
  }

  @Override
  public Remains destroy() {
    // Through its handle, which leaves the pipes to be read to their ends.
    process.toHandle().destroyForcibly();
    if (!Threads.settle(process.onExit(), TIME_TO_DIE)) {
      return Remains.of(
          Map.of(
              TeardownReport.Check.PROCESSES_GONE,
              "The JVM " + process.pid() + " is still there."));
    }
    Threads.settle(lastWords, Duration.ofSeconds(1));
    return Remains.none()
        .withLastWords(lastWords.getNow(""))
        .withEndedBy(process.exitValue() == OUT_OF_MEMORY ? Limit.MEMORY : null);
  }
}
