package dev.cordon.benchmarks;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.sun.security.auth.module.UnixSystem;
import dev.cordon.sandbox.gvisor.internal.Options;
import dev.cordon.sandbox.gvisor.internal.Prerequisites;
import java.io.File;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Objects;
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
    process = start(folder, "do", "python3", "-c", WAIT);
    if (process.getInputStream().read() != '\n') {
      throw new IOException("A bare runsc did not start");
    }
  }

  /** Starts runsc with this as its folder for temporary files, where "do" keeps its state. */
  static Process start(Path folder, String... arguments) throws IOException {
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
    return builder.directory(new File("/")).redirectError(ProcessBuilder.Redirect.INHERIT).start();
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
    if (exec.isEmpty()) {
      String root = "--root=" + Objects.requireNonNull(folder.toFile().listFiles())[0];
      exec =
          List.of(
              root, "exec", finish(start(folder, root, "list", "--quiet"), new byte[0]).strip());
    }
    return start(folder, Stream.concat(exec.stream(), Stream.of(command)).toArray(String[]::new));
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
