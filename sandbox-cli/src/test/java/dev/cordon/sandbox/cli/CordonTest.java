package dev.cordon.sandbox.cli;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;

import com.sun.net.httpserver.HttpServer;
import dev.cordon.sandbox.conformance.internal.Availability;
import dev.cordon.sandbox.conformance.internal.TestAuthority;
import dev.cordon.sandbox.conformance.internal.WebCanary;
import dev.cordon.sandbox.core.Sandboxes;
import dev.cordon.sandbox.gvisor.Gvisor;
import dev.cordon.sandbox.gvisor.internal.GvisorRelease;
import java.net.InetSocketAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.CopyOnWriteArrayList;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

@Tag("gvisor")
class CordonTest {
  private record Run(int code, String out, String err) {}

  @TempDir Path folder;
  private final Map<String, String> env = new HashMap<>();
  private final List<String> jvmOptions = new ArrayList<>();
  private byte[] input = {};

  @BeforeAll
  static void needsGvisor() {
    Availability.require(Sandboxes.builder(Gvisor.local()).build());
  }

  private ProcessBuilder builder(String... arguments) throws Exception {
    List<String> command = new ArrayList<>();
    command.add(Path.of(System.getProperty("java.home"), "bin", "java").toString());
    command.addAll(jvmOptions);
    command.addAll(List.of("-cp", System.getProperty("java.class.path"), Cordon.class.getName()));
    command.addAll(List.of(arguments));
    ProcessBuilder builder = new ProcessBuilder(command).directory(folder.toFile());
    builder.environment().remove("JAVA_TOOL_OPTIONS");
    builder.environment().put("DOCKER_HOST", "unix://" + folder.resolve("no-engine"));
    builder.environment().putAll(env);
    return builder
        .redirectInput(Files.write(folder.resolve("in"), input).toFile())
        .redirectError(folder.resolve("err").toFile());
  }

  private Run cordon(String... arguments) throws Exception {
    Process process = builder(arguments).start();
    String out = new String(process.getInputStream().readAllBytes(), ISO_8859_1);
    return new Run(process.waitFor(), out, Files.readString(folder.resolve("err"), ISO_8859_1));
  }

  @Test
  void streamsPassWholeAndTheExitCodeIsTheCommands() throws Exception {
    input = new byte[5_000_000];
    new Random(3).nextBytes(input);
    Run run = cordon("run", "--", "sh", "-c", "cat; printf 'e\\377' >&2; exit 7");
    assertThat(run.out.getBytes(ISO_8859_1)).isEqualTo(input);
    assertThat(run.err).isEqualTo("e\u00ff");
    assertThat(run.code).isEqualTo(7);
  }

  @Test
  void argumentsBelongToTheWorkload() throws Exception {
    Files.writeString(folder.resolve("file"), "expanded");
    assertThat(cordon("run", "echo", "@file", "--help", "--", "$HOME"))
        .isEqualTo(new Run(0, "@file --help -- $HOME\n", ""));
  }

  @Test
  void theAuditFileShowsWhatRanAndVerifies() throws Exception {
    assertThat(cordon("run", "--audit", "log", "--", "touch", "made").code).isZero();
    assertThat(cordon("audit", "show", "log").out)
        .containsSubsequence(
            "COMMAND_STARTED", "PROCESS_STARTED", "path=/workspace/made", "SESSION_ENDED");
    assertThat(cordon("audit", "verify", "log").code).isZero();
  }

  @Test
  void mountsAreReadOnlyUnlessAskedAndChangesComeBack() throws Exception {
    Files.writeString(Files.createDirectory(folder.resolve("a")).resolve("f"), "text");
    Files.createDirectory(folder.resolve("b"));
    Run run =
        cordon(
            "run", "--mount", "a:/a", "--mount", "b:b:rw", "sh", "-c", "cp /a/f b && ! rm -f /a/f");
    assertThat(run.code).as(run.err).isZero();
    assertThat(folder.resolve("b/f")).hasContent("text");
    assertThat(cordon("run", "--mount", "a:rw", "true").err).contains("SRC:DST");
  }

  @Test
  void aWritableMountCannotLoosenTheNextRunAndWhatToolsWillRunIsNamed() throws Exception {
    Path work = Files.createDirectory(folder.resolve("work"));
    Path policy = Files.writeString(work.resolve("policy.yaml"), "version: 1\n");
    String script =
        "echo 'allow: [evil.test]' >>policy.yaml; mkdir -p .git/hooks; rm audit.jsonl;"
            + " touch .git/hooks/pre-commit .git/hooks/post-merge.sample Makefile notes.txt .envrc";
    Run run =
        cordon(
            "run",
            "--policy=work/policy.yaml",
            "--audit=work/audit.jsonl",
            "--mount=work:/workspace:rw",
            "--protect=work/.envrc",
            "sh",
            "-c",
            script);
    assertThat(run.code).isEqualTo(125);
    assertThat(run.err)
        .contains("Read them first: \".git/hooks/pre-commit\", \"Makefile\".")
        .contains("/policy.yaml\": It is", "/audit.jsonl\": It is", "/.envrc\": It is");
    assertThat(policy).hasContent("version: 1");
    assertThat(work.resolve("audit.jsonl")).content().contains("/workspace/notes.txt");
    assertThat(work.resolve(".envrc")).doesNotExist();
    assertThat(work.resolve("notes.txt")).exists();
  }

  @Test
  void aCeilingRefusesOptionsThatAskForMoreAndLowersDefaults() throws Exception {
    Files.writeString(
        folder.resolve("ceiling.yaml"),
        "allow: [a.example.com]\nlimits: {commandTimeout: 30s}\nrequireTenant: true\n");
    Run refused =
        cordon("run", "--ceiling=ceiling.yaml", "--allow=b.example.com", "--mount=.:/data", "true");
    assertThat(refused.code).isEqualTo(125);
    assertThat(refused.err).contains("b.example.com", "mounting", "tenant");
    assertThat(cordon("mcp", "--ceiling=ceiling.yaml", "--allow=b.example.com").err)
        .contains("b.example.com");
    assertThat(
            cordon(
                "run",
                "--ceiling=ceiling.yaml",
                "--tenant=acme",
                "--allow=a.example.com",
                "echo",
                "ran"))
        .isEqualTo(new Run(0, "ran\n", ""));
  }

  @Test
  void aSignedLogVerifiesWithThePublicKeyAndThePrivateOneCannotBeMounted() throws Exception {
    String keys =
        "openssl genpkey -algorithm ed25519 -out key.pem && openssl pkey -in key.pem -pubout -out"
            + " public.pem";
    assertThat(new ProcessBuilder("sh", "-c", keys).directory(folder.toFile()).start().waitFor())
        .isZero();
    assertThat(cordon("run", "--audit=log", "--audit-key=key.pem", "--mount=.:/data", "true").err)
        .contains("signing key");
    assertThat(cordon("run", "--audit=log", "--audit-key=key.pem", "true").code).isZero();
    assertThat(cordon("audit", "verify", "--key=public.pem", "log").code).isZero();
  }

  @Test
  void imagesArePulledListedAndPruned() throws Exception {
    env.put("CORDON_IMAGES", folder.resolve("cache").toString());
    String architecture = System.getProperty("os.arch").replace("aarch64", "arm64");
    Files.writeString(
        folder.resolve("config"),
        "{\"os\":\"linux\",\"architecture\":\"" + architecture + "\",\"rootfs\":{}}");
    Files.writeString(folder.resolve("manifest.json"), "[{\"Config\":\"config\"}]");
    ProcessBuilder tar = new ProcessBuilder("tar", "cf", "empty.tar", "config", "manifest.json");
    assertThat(tar.directory(folder.toFile()).start().waitFor()).isZero();

    assertThat(cordon("images", "pull", "docker-archive:empty.tar").code).isZero();
    assertThat(cordon("run", "--image", "docker-archive:empty.tar", "true").code).isEqualTo(127);
    String listed = cordon("images", "list").out;
    assertThat(listed).startsWith("sha256:").endsWith("/empty.tar\n");
    assertThat(cordon("images", "prune")).isEqualTo(new Run(0, listed, ""));
  }

  @Test
  void doctorDownloadsGvisorOnlyWhenAskedAndRunsASandboxOnIt() throws Exception {
    String pack =
        "mkdir -p gvisor-bin; [ ! -d \"${0%/*}/gvisor-bin\" ] || cp -r \"${0%/*}/gvisor-bin\" .;"
            + " cp \"$0\" runsc; tar -c runsc gvisor-bin | bzip2 -1 >gvisor.tar.bz2;"
            + " sha512sum gvisor.tar.bz2 >gvisor.tar.bz2.sha512";
    ProcessBuilder packer =
        new ProcessBuilder("sh", "-ec", pack, Gvisor.local().runsc().toString());
    assertThat(packer.directory(folder.toFile()).start().waitFor()).isZero();
    try (WebCanary mirror = new WebCanary(null)) {
      mirror.on(
          "/" + GvisorRelease.PINNED,
          exchange -> {
            Path name = Path.of(exchange.getRequestURI().getPath()).getFileName();
            WebCanary.reply(exchange, 200, Files.readAllBytes(folder.resolve(name)));
          });
      env.put("CORDON_RUNSC", folder.resolve("none").toString());
      env.put("CORDON_GVISOR_CACHE", folder.resolve("cache").toString());
      env.put("CORDON_GVISOR_MIRROR", "http://127.0.0.1:" + mirror.port());
      assertThat(cordon("doctor").out).contains("cordon doctor --download");
      assertThat(mirror.requests()).isEmpty();
      Run run = cordon("doctor", "--download");
      assertThat(run.code).as(run.toString()).isZero();
      assertThat(run.out).contains("in gVisor, and left nothing");
      assertThat(run.err).contains("CORDON_RUNSC=" + folder.resolve("cache/v1"));
    }
  }

  @Test
  void aTimeoutExitsWith124() throws Exception {
    Run run = cordon("run", "--timeout", "1s", "--", "sleep", "60");
    assertThat(run).isEqualTo(new Run(124, "", "cordon: Timed out after 1s and was killed.\n"));
  }

  @Test
  void aReaderThatHangsUpEndsTheCommandQuietly() throws Exception {
    Process process = builder("run", "--", "yes").start();
    assertThat(process.getInputStream().read()).isEqualTo('y');
    process.getInputStream().close();
    assertThat(process.waitFor()).isEqualTo(141);
    assertThat(folder.resolve("err")).isEmptyFile();
  }

  @Test
  void itsOwnFailuresExitWith125AndNameTheCause() throws Exception {
    Files.writeString(folder.resolve("bad.yaml"), "version: 1\nalow: example.com\n");
    Map.of(
            List.of("run", "--allow", "*.com", "true"), "top-level domain",
            List.of("run", "--timeout", "soon", "true"), "soon",
            List.of("run", "--policy", "bad.yaml", "true"), "line 2",
            List.of("run", "--bogus", "true"), "--bogus",
            List.of("run"), "COMMAND")
        .forEach(
            (arguments, cause) ->
                assertThat(arguments)
                    .satisfies(
                        given -> {
                          Run run = cordon(given.toArray(String[]::new));
                          assertThat(run.code).isEqualTo(125);
                          assertThat(run.out).isEmpty();
                          assertThat(run.err)
                              .startsWith("cordon: ")
                              .contains(cause)
                              .hasLineCount(1);
                        }));
  }

  @Test
  void aPolicyFileBrokersATokenThatNoLogShowsAndDenialsGoToStderr() throws Exception {
    TestAuthority authority = new TestAuthority();
    try (WebCanary server = new WebCanary(authority.server("api.example.com"))) {
      server.on(
          "/v1", e -> WebCanary.reply(e, 200, e.getRequestHeaders().getFirst("Authorization")));
      Files.write(folder.resolve("ca.der"), authority.certificate().getEncoded());
      String url = "https://api.example.com:" + server.port() + "/v1";
      Files.writeString(
          folder.resolve("policy.yaml"),
          """
          hosts: {api.example.com: 127.0.0.1}
          trust: ca.der
          credentials:
            - {name: TOKEN, fromEnv: API_SECRET, scope: "GET %s"}
          """
              .formatted(url));
      env.put("API_SECRET", "canary-5c1f09ab");
      jvmOptions.add("-Dorg.slf4j.simpleLogger.defaultLogLevel=trace");

      Run run =
          cordon(
              "run",
              "--policy",
              "policy.yaml",
              "--",
              "sh",
              "-c",
              "curl -s -H \"Authorization: Bearer $TOKEN\" "
                  + url
                  + "; env >&2; curl -s https://evil.test");

      assertThat(server.requests().get(0).header("Authorization"))
          .isEqualTo("Bearer canary-5c1f09ab");
      assertThat(run.out).isEqualTo("Bearer ***************");
      assertThat(run.err)
          .contains("CREDENTIAL_USED", "TOKEN=cordon_", "cordon: denied: evil.test")
          .doesNotContain("5c1f09ab");
    }
  }

  @Test
  void doctorPassesHere() throws Exception {
    Run run = cordon("doctor");
    assertThat(run.out).containsPattern("ok +trial sandbox +ran Python").doesNotContain("fail");
    assertThat(run.code).isZero();
  }

  @Test
  void withoutRunscNothingRunsAndDoctorGivesTheSameAdvice() throws Exception {
    env.put("CORDON_RUNSC", folder.resolve("missing").toString());
    Run run = cordon("run", "touch", folder.resolve("ran").toString());
    Run doctor = cordon("doctor");
    assertThat(run.code).isEqualTo(125);
    assertThat(folder.resolve("ran")).doesNotExist();
    assertThat(doctor.code).isOne();
    assertThat(doctor.out).contains(run.err.substring("cordon: ".length()), "apt install");
  }

  @Test
  void aBackendThatIsNamedIsNeverReplaced() throws Exception {
    Run run = cordon("run", "--backend", "docker", "true");
    assertThat(run.code).isEqualTo(125);
    assertThat(run.err).contains("no-engine", "Start Docker");
    assertThat(cordon("doctor", "--backend", "docker").out).startsWith("fail  engine");
    assertThat(cordon("doctor", "--backend", "dokcer").err).contains("Choose gvisor, docker, wasm");
  }

  @Test
  void emulationIsOnlyForAMicroVmWhoseDoctorNamesAMissingKernel() throws Exception {
    assertThat(cordon("run", "--backend", "gvisor", "--emulate", "true").err)
        .contains("--emulate needs --backend microvm");
    env.put("CORDON_KERNEL", folder.resolve("kernel").toString());
    Run doctor = cordon("doctor", "--backend", "microvm", "--emulate");
    assertThat(doctor.code).isEqualTo(1);
    assertThat(doctor.out).contains("fail  kernel", "warn  KVM", "skip  trial sandbox");
  }

  @Test
  void eachRemoteBackendIsAskedAsItsOwnToolsWouldAskIt() throws Exception {
    List<String> asked = new CopyOnWriteArrayList<>();
    HttpServer server = HttpServer.create(new InetSocketAddress("127.0.0.1", 0), 0);
    server.createContext(
        "/",
        exchange -> {
          asked.add(exchange.getRequestURI().getPath());
          exchange.sendResponseHeaders(401, -1);
          exchange.close();
        });
    server.start();
    try {
      String url = "http://127.0.0.1:" + server.getAddress().getPort();
      String kubeconfig =
          """
          current-context: test
          contexts: [{name: test, context: {cluster: test}}]
          clusters: [{name: test, cluster: {server: "%s"}}]
          """;
      Path file = Files.writeString(folder.resolve("kubeconfig"), kubeconfig.formatted(url));
      // Should a setting be ignored, the name of the real service must not resolve.
      jvmOptions.add("-Djdk.net.hosts.file=" + Files.createFile(folder.resolve("hosts")));
      env.putAll(Map.of("KUBECONFIG", file.toString(), "E2B_API_KEY", ""));
      env.putAll(Map.of("DAYTONA_API_URL", url + "/api", "DAYTONA_API_KEY", "key"));

      assertThat(cordon("run", "--backend", "kubernetes", "true").code).isEqualTo(125);
      assertThat(cordon("run", "--backend", "daytona", "true").code).isEqualTo(125);
      assertThat(asked).contains("/api/v1/namespaces/cordon/pods", "/api/sandbox");
      assertThat(cordon("doctor", "--backend", "e2b").out).contains("fail", "E2B_API_KEY");

      String kata = "doctor --backend kubernetes --runtime-class kata --isolation virtual-machine";
      assertThat(cordon(kata.split(" ")).out).contains("kata", "VIRTUAL_MACHINE");
    } finally {
      server.stop(0);
    }
  }

  @Test
  void offLinuxNothingRunsAndDoctorGivesTheSameAdvice() throws Exception {
    jvmOptions.add("-Dos.name=Mac OS X");
    Run run = cordon("run", "true");
    assertThat(run.code).isEqualTo(125);
    assertThat(cordon("doctor").out).contains(run.err.substring("cordon: ".length()), "Linux only");
  }
}
