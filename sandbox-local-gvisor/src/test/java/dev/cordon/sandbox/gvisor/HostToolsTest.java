package dev.cordon.sandbox.gvisor;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import com.sun.net.httpserver.HttpExchange;
import dev.cordon.sandbox.Command;
import dev.cordon.sandbox.Credential;
import dev.cordon.sandbox.ExecResult;
import dev.cordon.sandbox.Limits;
import dev.cordon.sandbox.Mount;
import dev.cordon.sandbox.SandboxProcess;
import dev.cordon.sandbox.SandboxSession;
import dev.cordon.sandbox.SandboxSpec;
import dev.cordon.sandbox.Secret;
import dev.cordon.sandbox.conformance.internal.TestAuthority;
import dev.cordon.sandbox.conformance.internal.WebCanary;
import dev.cordon.sandbox.core.Sandboxes;
import dev.cordon.sandbox.images.internal.Tree;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Base64;
import java.util.jar.JarOutputStream;
import java.util.jar.Manifest;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.api.io.TempDir;

/** Runs this machine's own tools in the default image. */
@ExtendWith(NeedsGvisor.class)
@Tag("gvisor")
class HostToolsTest {
  private static final String SECRET = "canary-8Hq2mV5xLr";
  private static final Duration PATIENCE = Duration.ofMinutes(3);

  private final Sandboxes sandboxes = Sandboxes.builder(Gvisor.local()).build();
  private final SandboxSpec.Builder spec =
      Site.SPEC.toBuilder().limits(Limits.builder().commandTimeout(PATIENCE).build());

  @AfterEach
  void close() {
    sandboxes.close();
  }

  @Test
  void mavenResolvesFromARepositoryWithABrokeredLogin() {
    TestAuthority authority = new TestAuthority();
    try (WebCanary server = new WebCanary(authority.server("maven.example.com"))) {
      server.on("/repo", HostToolsTest::serveArtifact);
      String url = "https://maven.example.com:" + server.port() + "/repo";
      SandboxSession session =
          sandboxes.open(
              spec.host("maven.example.com", "127.0.0.1")
                  .trust(authority.certificate())
                  .credential(
                      Credential.basic("TOKEN", "robot", Secret.of(SECRET)).scope(url).build())
                  .env("MAVEN_OPTS", "-XX:TieredStopAtLevel=1")
                  .build());
      session
          .files()
          .write(
              "/home/sandbox/.m2/settings.xml",
              """
              <settings>
                <mirrors><mirror><id>own</id><mirrorOf>*</mirrorOf><url>%s</url></mirror></mirrors>
                <servers><server>
                  <id>own</id><username>any</username><password>${env.TOKEN}</password>
                </server></servers>
              </settings>
              """
                  .formatted(url));
      session
          .files()
          .write(
              "pom.xml",
              """
              <project>
                <modelVersion>4.0.0</modelVersion>
                <parent>%s<relativePath/></parent>
                <artifactId>app</artifactId>
                <build><extensions><extension>%s</extension></extensions></build>
              </project>
              """
                  .formatted(
                      coordinates("com.example", "parent", "1"),
                      coordinates("com.example", "library", "1")));

      ExecResult result = session.exec("mvn -B validate");
      assertThat(result.stdout()).as(result + result.stderr()).contains("BUILD SUCCESS");
      assertThat(result.denials()).isEmpty();
      assertThat(
              session
                  .files()
                  .read("/home/sandbox/.m2/repository/com/example/library/1/library-1.jar"))
          .startsWith('P', 'K');
    }
  }

  private static String coordinates(String group, String artifact, String version) {
    return "<groupId>%s</groupId><artifactId>%s</artifactId><version>%s</version>"
        .formatted(group, artifact, version);
  }

  /** Has every artifact, since Maven asks for some of its own. */
  private static void serveArtifact(HttpExchange exchange) throws IOException {
    String login = Base64.getEncoder().encodeToString(("robot:" + SECRET).getBytes(UTF_8));
    Path path = Path.of("/repo").relativize(Path.of(exchange.getRequestURI().getPath()));
    if (!("Basic " + login).equals(exchange.getRequestHeaders().getFirst("Authorization"))) {
      exchange.getResponseHeaders().set("WWW-Authenticate", "Basic realm=repo");
      WebCanary.reply(exchange, 401, "");
    } else if (path.toString().endsWith(".pom")) {
      Path artifact = path.getParent().getParent();
      WebCanary.reply(
          exchange,
          200,
          "<project><modelVersion>4.0.0</modelVersion>%s<packaging>pom</packaging></project>"
              .formatted(
                  coordinates(
                      artifact.getParent().toString().replace('/', '.'),
                      artifact.getFileName().toString(),
                      path.getParent().getFileName().toString())));
    } else if (path.toString().endsWith(".jar")) {
      ByteArrayOutputStream jar = new ByteArrayOutputStream();
      new JarOutputStream(jar, new Manifest()).close();
      WebCanary.reply(exchange, 200, jar.toByteArray());
    } else {
      WebCanary.reply(exchange, 404, "");
    }
  }

  @Test
  void aWatcherSeesTheHostEditAReadOnlyMount(@TempDir Path host) throws IOException {
    Files.setPosixFilePermissions(host, Tree.OPEN);
    Path file = Files.setPosixFilePermissions(Files.createFile(host.resolve("a")), Tree.READABLE);
    Path libraries = Path.of("../.tools/lib").toAbsolutePath();
    assumeTrue(Files.exists(libraries) || System.getenv("CI") != null, "bin/check installs it");
    SandboxSession session =
        sandboxes.open(
            spec.mount(Mount.readOnly(host, "/data"))
                .mount(Mount.readOnly(libraries, "/tools"))
                .build());
    String program =
        """
        import glob, sys
        sys.path[:0] = glob.glob("/tools/*/site-packages")
        import watchfiles
        print(next(watchfiles.watch("/data")))
        """;
    SandboxProcess watcher = session.start(Command.argv("python3", "-c", program).build());
    // Again and again, since nothing says when it has begun to watch.
    await()
        .atMost(PATIENCE)
        .until(() -> Files.writeString(file, "edited").equals(file) && !watcher.isAlive());
    assertThat(new String(watcher.stdout().readAllBytes(), UTF_8)).contains("modified", "/data/a");
  }
}
