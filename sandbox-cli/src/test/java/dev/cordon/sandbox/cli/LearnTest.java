package dev.cordon.sandbox.cli;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.sun.net.httpserver.HttpExchange;
import dev.cordon.sandbox.conformance.internal.Availability;
import dev.cordon.sandbox.conformance.internal.TestAuthority;
import dev.cordon.sandbox.conformance.internal.WebCanary;
import dev.cordon.sandbox.core.PolicyFile;
import dev.cordon.sandbox.core.Sandboxes;
import dev.cordon.sandbox.gvisor.Gvisor;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.zip.ZipEntry;
import java.util.zip.ZipOutputStream;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

@Tag("gvisor")
class LearnTest {
  private static final String WHEEL = "/packages/tiny-1.0-py3-none-any.whl";

  @TempDir Path folder;

  @BeforeAll
  static void needsGvisor() {
    Availability.require(Sandboxes.builder(Gvisor.local()).build());
  }

  private Process start(String... arguments) throws IOException {
    ProcessBuilder cordon = new ProcessBuilder(ChildCordon.run(arguments));
    return cordon.directory(folder.toFile()).redirectErrorStream(true).start();
  }

  private String run(int code, String... arguments) throws Exception {
    Process process = start(arguments);
    process.getOutputStream().close();
    String printed = new String(process.getInputStream().readAllBytes(), UTF_8);
    assertThat(process.waitFor()).as(printed).isEqualTo(code);
    return printed;
  }

  private byte[] host(String line, byte[] input) throws IOException {
    Process process = new ProcessBuilder("sh", "-c", line).directory(folder.toFile()).start();
    try (OutputStream in = process.getOutputStream()) {
      in.write(input);
    }
    return process.getInputStream().readAllBytes();
  }

  /** Git's smart protocol, in which anyone may push. */
  private void serveGit(HttpExchange exchange) throws IOException {
    String service = exchange.getRequestURI().toString().replaceFirst(".*git-", "");
    boolean greeting = exchange.getRequestMethod().equals("GET");
    String banner = "# service=git-" + service + "\n";
    ByteArrayOutputStream body = new ByteArrayOutputStream();
    body.write(
        (greeting ? "%04x%s0000".formatted(banner.length() + 4, banner) : "").getBytes(UTF_8));
    body.write(
        host(
            "git %s --stateless-rpc %s app".formatted(service, greeting ? "--advertise-refs" : ""),
            exchange.getRequestBody().readAllBytes()));
    String type = "application/x-git-" + service + (greeting ? "-advertisement" : "-result");
    exchange.getResponseHeaders().set("Content-Type", type);
    WebCanary.reply(exchange, 200, body.toByteArray());
  }

  private static byte[] wheel() throws IOException {
    ByteArrayOutputStream bytes = new ByteArrayOutputStream();
    try (ZipOutputStream zip = new ZipOutputStream(bytes)) {
      for (Map.Entry<String, String> file :
          Map.of(
                  "tiny.py", "print('imported')",
                  "tiny-1.0.dist-info/METADATA",
                      "Metadata-Version: 2.1\nName: tiny\nVersion: 1.0\n",
                  "tiny-1.0.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n",
                  "tiny-1.0.dist-info/RECORD", "")
              .entrySet()) {
        zip.putNextEntry(new ZipEntry(file.getKey()));
        zip.write(file.getValue().getBytes(UTF_8));
      }
    }
    return bytes.toByteArray();
  }

  @Test
  void oneRunOfPipAndGitWritesAPolicyThatPassesBothAndDeniesAPush() throws Exception {
    host(
        "git init -q app && git -C app -c user.name=a -c user.email=a@example.com commit -q"
            + " --allow-empty -m one",
        new byte[0]);
    TestAuthority authority = new TestAuthority();
    try (WebCanary index = new WebCanary(null);
        WebCanary forge = new WebCanary(authority.server("forge.test"))) {
      index.on(WHEEL, exchange -> WebCanary.reply(exchange, 200, wheel()));
      index.on(
          "/simple/tiny/",
          exchange -> {
            exchange.getResponseHeaders().set("Content-Type", "text/html");
            WebCanary.reply(exchange, 200, "<a href=\"" + WHEEL + "\">tiny</a>");
          });
      forge.on("/app.git", this::serveGit);
      String mirror = "http://mirror.test:" + index.port();
      String git = "forge.test:" + forge.port();
      Files.write(folder.resolve("ca.der"), authority.certificate().getEncoded());
      String given =
          "# Ours.\nhosts: {mirror.test: 127.0.0.1, forge.test: 127.0.0.1}\ntrust: ca.der\n";
      Files.writeString(folder.resolve("policy.yaml"), given);
      Files.writeString(
          folder.resolve("ceiling.yaml"), given + "allow: [%s, %s]".formatted(mirror, git));
      String work =
          "python3 -m pip install -q --disable-pip-version-check --trusted-host mirror.test -i %s/simple tiny && python3 -c 'import tiny' && git clone -q https://%s/app.git"
              .formatted(mirror, git);

      run(
          6,
          "--policy=policy.yaml",
          "--ceiling=ceiling.yaml",
          "--learn=policy.yaml",
          "sh",
          "-c",
          work + " && curl -s http://evil.test:81/x");
      assertThat(folder.resolve("policy.yaml"))
          .content()
          .startsWith(given)
          .endsWith("\n# Denied (NOT_ALLOWED): http://evil.test:81\n");
      assertThat(PolicyFile.read(folder.resolve("policy.yaml")).agent("a").build().allowlist())
          .containsExactlyInAnyOrder(
              "GET " + mirror + "/simple/tiny",
              "GET " + mirror + WHEEL,
              "GET " + git + "/app.git/info/refs",
              "POST " + git + "/app.git/git-upload-pack");

      String printed =
          run(
              1,
              "--policy=policy.yaml",
              "sh",
              "-c",
              work + " && echo cloned && git -C app push origin HEAD:new");
      assertThat(printed).contains("imported\ncloned\n");
      assertThat(printed.lines().filter(line -> line.startsWith("cordon: denied")))
          .singleElement()
          .asString()
          .contains("POST https://" + git + "/app.git/git-receive-pack");
      assertThat(host("git -C app branch --list new", new byte[0])).isEmpty();
    }
  }

  @Test
  void ctrlCStillWritesWhatWasLearned() throws Exception {
    try (WebCanary web = new WebCanary(null)) {
      String url = "http://127.0.0.1:" + web.port();
      Files.writeString(folder.resolve("ceiling.yaml"), "allow: [%s, <public>]".formatted(url));
      Process process =
          start(
              "--ceiling=ceiling.yaml",
              "--learn=learned.json",
              "sh",
              "-c",
              "curl -so /dev/null " + url + "/a; echo fetched; sleep 600");
      assertThat(process.inputReader(UTF_8).readLine()).contains("add --learn-public");
      assertThat(process.inputReader(UTF_8).readLine()).isEqualTo("fetched");
      // A JVM takes SIGTERM as it takes SIGINT, which a build in the background ignores.
      process.toHandle().destroy();
      process.waitFor();
      assertThat(PolicyFile.read(folder.resolve("learned.json")).agent("a").build().allowlist())
          .isEqualTo(List.of("GET " + url + "/a"));
    }
  }
}
