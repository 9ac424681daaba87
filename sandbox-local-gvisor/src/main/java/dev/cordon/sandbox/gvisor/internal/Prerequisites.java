package dev.cordon.sandbox.gvisor.internal;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.cordon.sandbox.SandboxException;
import dev.cordon.sandbox.core.internal.Threads;
import dev.cordon.sandbox.images.internal.HostImage;
import dev.cordon.sandbox.internal.Text;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.LocalDate;
import java.time.format.DateTimeFormatter;
import java.time.format.DateTimeParseException;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/**
 * What the backend needs of this machine. Each check returns what it found or throws with the cure,
 * so opening and the doctor give the same advice.
 */
public final class Prerequisites {
  /** A runsc and the date of its release. */
  public record Runsc(Path program, LocalDate release) {
    public String version() {
      return release.format(DateTimeFormatter.BASIC_ISO_DATE);
    }

    boolean isOldest() {
      return release.equals(OLDEST);
    }

    /** Returns those of these options that this release knows. */
    List<String> known(String... options) {
      return Stream.of(options)
          .filter(option -> run(program.toString(), option, "--version").succeeded)
          .toList();
    }
  }

  private record Output(boolean succeeded, String text) {}

  public static final String NEWER_RUNSC =
      "gVisor's own packages are at https://gvisor.dev/docs/user_guide/install/. Cordon fetches"
          + " release "
          + GvisorRelease.PINNED
          + " itself for \"cordon doctor --download\" or Gvisor.builder().download().";

  private static final LocalDate OLDEST = LocalDate.of(2024, 7, 29);
  private static final Pattern RELEASE = Pattern.compile("runsc version \\S*?(20[0-9]{6})");
  static final String INSTALL_RUNSC =
      "Install runsc 20240729 or newer: \"apt install runsc\" on Debian 13, or \"apt install -t"
          + " bookworm-backports runsc\" on Debian 12. "
          + NEWER_RUNSC;

  private Prerequisites() {}

  static SandboxException unavailable(String message) {
    return new SandboxException(SandboxException.Code.BACKEND_UNAVAILABLE, message);
  }

  public static String linux() {
    String system = System.getProperty("os.name", "");
    if (!system.equals("Linux")) {
      throw unavailable(
          "gVisor runs on Linux only, and this is "
              + system
              + ". Run the application in a Linux virtual machine.");
    }
    return system + " " + System.getProperty("os.version");
  }

  public static Runsc runsc(Options options) {
    Optional<Path> chosen = Optional.ofNullable(options.runsc()).or(() -> setting("CORDON_RUNSC"));
    Path program =
        chosen
            .or(() -> find("runsc"))
            .filter(Files::isExecutable)
            .orElseThrow(
                () ->
                    unavailable(
                        "runsc, gVisor's runtime, is not "
                            + chosen.map(path -> "at " + path).orElse("on the PATH")
                            + ". "
                            + INSTALL_RUNSC));
    String said = run(program.toString(), "--version").text;
    Matcher date = RELEASE.matcher(said);
    LocalDate release;
    try {
      release = LocalDate.parse(date.find() ? date.group(1) : "", DateTimeFormatter.BASIC_ISO_DATE);
    } catch (DateTimeParseException e) {
      throw unavailable(
          program
              + " does not name its release: it says "
              + Text.quote(said)
              + ". "
              + INSTALL_RUNSC);
    }
    Runsc runsc = new Runsc(program, release);
    if (release.isBefore(OLDEST)) {
      throw unavailable(program + " is release " + runsc.version() + ", too old. " + INSTALL_RUNSC);
    }
    return runsc;
  }

  /** Returns the Python that runs both the warden and, seen through /usr, the supervisor. */
  public static Path python() {
    return HostImage.findPython();
  }

  /** Tries the namespaces that every sandbox starts in, and returns the program that makes them. */
  public static Path namespaces() {
    Path unshare =
        Optional.of(Confinement.OWN_UNSHARE)
            .filter(Files::isExecutable)
            .or(() -> find("unshare"))
            .orElseThrow(() -> unavailable("unshare is missing. Run \"apt install util-linux\"."));
    List<String> trial = new ArrayList<>(List.of(unshare.toString()));
    // Root needs user namespaces too, since runsc puts its own processes into them.
    trial.addAll(List.of("--user", "--map-root-user", "--mount", "--pid", "--fork"));
    trial.addAll(List.of("--mount-proc", "true"));
    Output output = run(trial.toArray(String[]::new));
    if (!output.succeeded) {
      throw unavailable(
          "This user cannot create user namespaces: "
              + Text.quote(output.text)
              + ". "
              + Confinement.cure(Path.of("/proc")));
    }
    return unshare;
  }

  public static Path stateFolder(Options options) {
    try {
      return Optional.ofNullable(options.stateFolder())
          .or(() -> setting("CORDON_STATE"))
          .orElse(
              Path.of("/var/tmp/cordon-" + Files.getAttribute(Path.of("/proc/self"), "unix:uid")));
    } catch (IOException e) {
      throw unavailable("/proc cannot be read: " + e + ". Mount it.");
    }
  }

  private static Optional<Path> setting(String variable) {
    return Optional.ofNullable(System.getenv(variable))
        .filter(value -> !value.isEmpty())
        .map(value -> Path.of(value).toAbsolutePath());
  }

  private static Optional<Path> find(String program) {
    String path = Objects.requireNonNullElse(System.getenv("PATH"), "/usr/local/bin:/usr/bin");
    // A relative entry would let the working directory choose the runtime.
    return Stream.of(path.split(":", -1))
        .filter(folder -> folder.startsWith("/"))
        .map(folder -> Path.of(folder, program))
        .filter(file -> Files.isRegularFile(file) && Files.isExecutable(file))
        .findFirst();
  }

  private static Output run(String... command) {
    try {
      Process process = new ProcessBuilder(command).redirectErrorStream(true).start();
      process.getOutputStream().close();
      if (!Threads.settle(process.onExit(), Duration.ofSeconds(20))) {
        process.destroyForcibly();
        return new Output(false, "no answer in 20 seconds");
      }
      try (InputStream in = process.getInputStream()) {
        return new Output(process.exitValue() == 0, new String(in.readNBytes(2048), UTF_8).strip());
      }
    } catch (IOException e) {
      return new Output(false, e.toString());
    }
  }
}
