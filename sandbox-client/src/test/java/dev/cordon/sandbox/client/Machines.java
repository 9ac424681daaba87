package dev.cordon.sandbox.client;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.File;
import java.io.IOException;
import java.net.URISyntaxException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.UUID;
import java.util.stream.Stream;

/** Starts and stops the stand-ins for virtual machines that machine.py makes. */
public final class Machines {
  /** Names a program that starts a provider's real daemon in place of the stand-in, or is null. */
  public static final String DAEMON = System.getProperty("cordon.test.daemon");

  private Machines() {}

  /** Returns what to put before a command to run it in a machine of its own. */
  static List<String> prefix() {
    try {
      Path script = Path.of(Machines.class.getResource("/machine.py").toURI());
      return List.of(
          "/usr/bin/python3", "-I", "-S", script.toString(), "cordon-test-" + UUID.randomUUID());
    } catch (URISyntaxException e) {
      throw new IllegalStateException(e);
    }
  }

  public static ProcessBuilder builder(List<String> before, List<String> command) {
    ProcessBuilder builder =
        new ProcessBuilder(
            new ArrayList<>(Stream.of(before, prefix(), command).flatMap(List::stream).toList()));
    builder.environment().clear();
    builder.environment().put("PATH", "/usr/sbin:/usr/bin:/sbin:/bin");
    return builder;
  }

  /** Returns what runs a command under gVisor, with no network, until SIGTERM. */
  public static ProcessBuilder underGvisor(Path state) {
    // unshare ignores SIGTERM, and timeout passes it on as SIGKILL a moment later.
    List<String> command =
        new ArrayList<>(List.of("timeout", "--foreground", "--kill-after=0.1", "1h"));
    command.addAll(List.of("unshare", "--net", "--pid", "--mount-proc", "--kill-child"));
    command.add(System.getenv().getOrDefault("CORDON_RUNSC", "runsc"));
    command.addAll(List.of("--root=" + state, "--network=none", "--ignore-cgroups", "do"));
    ProcessBuilder builder = new ProcessBuilder(command).directory(new File("/"));
    builder.environment().keySet().retainAll(List.of("PATH"));
    builder.environment().put("TMPDIR", state.toString());
    return builder;
  }

  /** Returns all that a script prints in a bare machine, with no sandbox around it. */
  public static String run(String script) throws IOException {
    Process machine =
        builder(List.of(), List.of("sh", "-c", script)).redirectErrorStream(true).start();
    return new String(machine.getInputStream().readAllBytes(), UTF_8);
  }

  public static void stop(Process machine) throws InterruptedException {
    machine.toHandle().destroy();
    machine.waitFor();
  }
}
