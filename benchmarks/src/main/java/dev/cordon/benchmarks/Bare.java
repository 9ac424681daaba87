package dev.cordon.benchmarks;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.sun.security.auth.module.UnixSystem;
import dev.cordon.sandbox.gvisor.internal.Options;
import dev.cordon.sandbox.gvisor.internal.Prerequisites;
import java.io.File;
import java.io.IOException;
import java.io.OutputStream;
import java.math.BigInteger;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Objects;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** The baseline: the same runsc with its defaults, no network, and nothing of Cordon. */
final class Bare implements AutoCloseable {
  private static final String RUNSC = Prerequisites.runsc(Options.DEFAULTS).program().toString();
  private static final String WAIT = "print(flush=True); input()";

  private final Path folder;
  private final Process process;
  private List<String> exec = List.of();

  /** Starts a sandbox in which Python waits. Its state goes in a new folder below this one. */
  Bare(Path scratch) throws IOException {
    folder = Files.createTempDirectory(scratch, "bare");
    ProcessBuilder waiting = runsc(folder, "do", "python3", "-c", WAIT);
    // Cordon gives a sandbox two cores, unless its limit is higher.
    waiting.command().addAll(0, List.of("taskset", "--cpu-list", twoCores()));
    process = waiting.start();
    if (process.getInputStream().read() != '\n') {
      throw new IOException("A bare runsc did not start");
    }
  }

  private static String twoCores() throws IOException {
    String mask =
        Files.readString(Path.of("/proc/self/status"))
            .split("Cpus_allowed:\\s+|\\nCpus_allowed_list", 3)[1];
    BigInteger allowed = new BigInteger(mask.replace(",", ""), 16);
    return IntStream.range(0, allowed.bitLength())
        .filter(allowed::testBit)
        .limit(2)
        .mapToObj(Integer::toString)
        .collect(Collectors.joining(","));
  }

  /** Starts runsc with this as its folder for temporary files, where "do" keeps its state. */
  static Process start(Path folder, String... arguments) throws IOException {
    return runsc(folder, arguments).start();
  }

  private static ProcessBuilder runsc(Path folder, String... arguments) {
    List<String> command = new ArrayList<>(List.of(RUNSC, "--network=none"));
    if (new UnixSystem().getUid() != 0 && arguments[0].equals("do")) {
      command.add("--rootless");
    }
    Collections.addAll(command, arguments);
    ProcessBuilder builder = new ProcessBuilder(command);
    // The Python that a session has, and not a version manager's slow stand-in for it.
    builder.environment().clear();
    builder.environment().put("TMPDIR", folder.toString());
    builder.environment().put("PATH", "/usr/bin:/bin:/usr/local/bin");
    return builder.directory(new File("/")).redirectError(ProcessBuilder.Redirect.INHERIT);
  }

  /** Gives a process its input, and returns its output once it has succeeded. */
  static String finish(Process process, byte[] input) throws IOException, InterruptedException {
    try (OutputStream in = process.getOutputStream()) {
      in.write(input);
    }
    String output = new String(process.getInputStream().readAllBytes(), UTF_8);
    if (process.waitFor() != 0) {
      throw new IOException("A baseline exited with " + process.exitValue() + ": " + output);
    }
    return output;
  }

  Process exec(String... command) throws IOException, InterruptedException {
    return command(command).start();
  }

  ProcessBuilder command(String... command) throws IOException, InterruptedException {
    if (exec.isEmpty()) {
      String root = "--root=" + Objects.requireNonNull(folder.toFile().listFiles())[0];
      exec =
          List.of(
              root, "exec", finish(start(folder, root, "list", "--quiet"), new byte[0]).strip());
    }
    return runsc(folder, Stream.concat(exec.stream(), Stream.of(command)).toArray(String[]::new));
  }

  ProcessHandle handle() {
    return process.toHandle();
  }

  @Override
  public void close() throws IOException {
    try (OutputStream in = process.getOutputStream()) {
      in.write('\n');
    }
    process.onExit().join();
  }
}
