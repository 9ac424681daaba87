package dev.cordon.sandbox.cli;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.cordon.sandbox.conformance.internal.Availability;
import dev.cordon.sandbox.conformance.internal.PostgresServer;
import dev.cordon.sandbox.conformance.internal.S3Server;
import dev.cordon.sandbox.core.Sandboxes;
import dev.cordon.sandbox.gvisor.Gvisor;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.PrintStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Base64;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.api.parallel.Isolated;
import software.amazon.awssdk.auth.credentials.AwsBasicCredentials;
import software.amazon.awssdk.awscore.defaultsmode.DefaultsMode;
import software.amazon.awssdk.regions.Region;
import software.amazon.awssdk.services.s3.S3Client;

/** An operator's commands, against sessions in other JVMs. */
@Tag("gvisor")
@Isolated
class FleetCommandsTest {
  private record Run(int code, String said) {
    String succeeded() {
      assertThat(code).as(said).isZero();
      return said;
    }
  }

  @TempDir Path folder;
  private final Map<String, String> env = new HashMap<>();
  private final List<Process> started = new ArrayList<>();

  @BeforeAll
  static void needsGvisor() {
    Availability.require(Sandboxes.builder(Gvisor.local()).build());
  }

  @AfterEach
  void endAll() {
    started.forEach(process -> process.destroyForcibly().onExit().join());
  }

  private Process start(String line) throws IOException {
    List<String> command = new ArrayList<>();
    command.add(Path.of(System.getProperty("java.home"), "bin", "java").toString());
    command.addAll(List.of("-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC"));
    command.addAll(List.of("-cp", System.getProperty("java.class.path"), Cordon.class.getName()));
    command.addAll(List.of(line.split(" ", -1)));
    ProcessBuilder builder = new ProcessBuilder(command).directory(folder.toFile());
    builder.environment().remove("JAVA_TOOL_OPTIONS");
    builder.environment().putAll(env);
    started.add(builder.redirectErrorStream(true).start());
    return started.get(started.size() - 1);
  }

  /** Runs a command that needs nothing from the environment, without the cost of a JVM. */
  private Run here(String line) {
    PrintStream out = System.out;
    PrintStream err = System.err;
    ByteArrayOutputStream said = new ByteArrayOutputStream();
    System.setOut(new PrintStream(said, true, UTF_8));
    System.setErr(System.out);
    try {
      String[] words =
          Stream.of(line.split(" ", -1))
              .map(word -> word.startsWith("./") ? folder.resolve(word).toString() : word)
              .toArray(String[]::new);
      return new Run(Cordon.execute(words), said.toString(UTF_8));
    } finally {
      System.setOut(out);
      System.setErr(err);
    }
  }

  private Run cordon(String line) throws Exception {
    Process process = start(line);
    String said = new String(process.getInputStream().readAllBytes(), UTF_8);
    return new Run(process.waitFor(), said);
  }

  private String succeed(String line) throws Exception {
    return cordon(line).succeeded();
  }

  private Process running(String options) throws IOException {
    Process run = start("run --timeout 5m " + options + " cat");
    run.outputWriter().write("up\n");
    run.outputWriter().flush();
    assertThat(run.inputReader().readLine()).isEqualTo("up");
    return run;
  }

  private static void signal(String name, Process process) throws Exception {
    new ProcessBuilder("bash", "-c", "kill -s " + name + " " + process.pid()).start().waitFor();
  }

  @Test
  void anOperatorListsHaltsReleasesAndDestroysOnTheRecord() throws Exception {
    Process acme = running("--store s --tenant acme --audit victim");
    Process other = running("--store s --tenant other");
    env.put("CORDON_RUNSC", folder.resolve("absent").toString());
    assertThat(succeed("sessions --store s").lines())
        .satisfiesExactly(
            heading -> assertThat(heading).startsWith("ID"),
            first -> assertThat(first).contains("RUNNING", "acme", ":" + acme.pid()),
            second -> assertThat(second).contains("other", ":" + other.pid()));

    assertThat(here("halt --store ./s --tenant acme --reason leak-17 --audit ./own").succeeded())
        .contains("Halted tenant=acme.", "1 session ended.");
    assertThat(acme.waitFor()).isEqualTo(Cordon.OWN_FAILURE);
    String user = System.getProperty("user.name") + "@";
    assertThat(Files.readString(folder.resolve("victim")))
        .contains("kill switch")
        .doesNotContain(user);
    assertThat(here("halt --store ./s --list").succeeded())
        .contains("tenant=acme", user, "leak-17");
    assertThat(here("release --store ./s --all"))
        .satisfies(run -> assertThat(run.said).contains("no halt", "tenant=acme"))
        .returns(1, Run::code);
    here("release --store ./s --tenant acme").succeeded();

    signal("STOP", other);
    assertThat(here("sessions destroy --store ./s --all"))
        .satisfies(
            run -> assertThat(run.said).contains("UNCONFIRMED", other.pid() + ", did not answer"))
        .returns(1, Run::code);
    signal("CONT", other);
    assertThat(other.waitFor()).isEqualTo(Cordon.OWN_FAILURE);

    String kept = here("audit export --store ./s").succeeded();
    assertThat(kept)
        .contains(Files.readString(folder.resolve("own")))
        .containsSubsequence(
            "LISTING_REQUESTED",
            "HALT_SET",
            "leak-17",
            "\"halts\"",
            "HALT_RELEASED",
            "DESTROY_REQUESTED");
    Files.writeString(folder.resolve("kept"), kept);
    here("audit verify ./kept ./victim").succeeded();
  }

  @Test
  void aWorkspaceIsKeptListedExportedMovedToANewKeyAndDeleted() throws Exception {
    String old = "A".repeat(43) + "=";
    String chat = "--store ./s --tenant acme";
    env.put("CORDON_STORE_KEY", old);
    succeed("run " + chat + " --workspace chat ln -s /etc/passwd link");
    succeed("run " + chat + " --workspace chat mkdir made");
    assertThat(here("workspaces --store ./s").succeeded()).containsPattern("chat +acme +- ");

    env.put("CORDON_STORE_KEY", "B".repeat(42) + "A=");
    assertThat(cordon("workspaces export chat copy " + chat).said).contains("another key");
    env.put("CORDON_STORE_EARLIER_KEYS", old);
    assertThat(succeed("workspaces rotate --store s")).contains("Moved 1 workspace");
    env.remove("CORDON_STORE_EARLIER_KEYS");
    assertThat(cordon("workspaces export chat copy " + chat))
        .satisfies(run -> assertThat(run.said).contains("Left out \"/workspace/link\""))
        .returns(1, Run::code);
    assertThat(folder.resolve("copy/workspace").toFile().list()).containsExactly("made");

    assertThat(here("workspaces delete chat --store ./s").said).contains("no workspace");
    here("workspaces delete chat --reason asked-17 " + chat).succeeded();
    assertThat(folder.resolve("s/blobs")).isEmptyDirectory();
    assertThat(here("audit export --store ./s").succeeded())
        .containsSubsequence("LISTING_REQUESTED", "rotateKey", "export", "asked-17")
        .contains(System.getProperty("user.name") + "@");
  }

  @Test
  void aSlipHaltsNothingAndMakesNoStore() {
    assertThat(here("halt --store ./typo --all").said).contains("There is no store");
    assertThat(here("halt --store ./typo").said).contains("Say which sessions");
    // The port is invalid, so that nothing could be dialled.
    assertThat(here("halt --all --store jdbc:postgresql://127.0.0.1:0/app?sslpassword=s3cret").said)
        .contains("PGPASSWORD, not in the URL")
        .doesNotContain("s3cret");
    assertThat(folder).isEmptyDirectory();
  }

  @Test
  @Tag("postgres")
  @Tag("s3")
  void theSameWorksThroughPostgresAndS3(@TempDir Path rows, @TempDir Path objects)
      throws Exception {
    try (PostgresServer server = new PostgresServer(rows);
        S3Server weed = new S3Server(objects)) {
      try (S3Client s3 =
          S3Client.builder()
              .endpointOverride(weed.endpoint())
              .forcePathStyle(true)
              .region(Region.US_EAST_1)
              .defaultsMode(DefaultsMode.STANDARD)
              .credentialsProvider(() -> AwsBasicCredentials.create(S3Server.KEY_ID, S3Server.KEY))
              .build()) {
        s3.createBucket(create -> create.bucket("work"));
      }
      String store = "--store " + server.url();
      env.put("PGPASSWORD", PostgresServer.PASSWORD);
      Process run = running(store + " --store-bucket work");
      assertThat(cordon("halt --all --store-prefix typo " + store).said).contains("no store");
      assertThat(succeed("halt --all " + store)).contains("1 session ended.");
      assertThat(run.waitFor()).isEqualTo(Cordon.OWN_FAILURE);
      assertThat(cordon("run " + store + " true").said).contains("The kill switch is on");
      succeed("release --all " + store);

      env.put("CORDON_STORE_KEY", Base64.getEncoder().encodeToString(new byte[32]));
      env.put("AWS_ENDPOINT_URL_S3", weed.endpoint().toString());
      env.put("AWS_ACCESS_KEY_ID", S3Server.KEY_ID);
      env.put("AWS_SECRET_ACCESS_KEY", S3Server.KEY);
      succeed("run --workspace chat " + store + " touch kept");
      assertThat(succeed("run --workspace chat " + store + " ls")).isEqualTo("kept\n");
    }
  }
}
