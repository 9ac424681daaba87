package dev.cordon.sandbox.e2b;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowableOfType;
import static org.awaitility.Awaitility.await;

import dev.cordon.sandbox.AuditEvent;
import dev.cordon.sandbox.Limits;
import dev.cordon.sandbox.Mount;
import dev.cordon.sandbox.SandboxException;
import dev.cordon.sandbox.SandboxException.Code;
import dev.cordon.sandbox.SandboxSession;
import dev.cordon.sandbox.SandboxSpec;
import dev.cordon.sandbox.client.NeedsRoot;
import dev.cordon.sandbox.core.Pool;
import dev.cordon.sandbox.core.Sandboxes;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.api.io.TempDir;

/** What is different about mounts where the supervisor builds the sandbox and nothing is bound. */
@ExtendWith(NeedsRoot.class)
@Tag("e2b")
class CopiedMountTest {
  private TestEndpoint endpoint;
  private Sandboxes sandboxes;

  @TempDir Path source;

  @BeforeEach
  void start() throws IOException {
    endpoint = new TestEndpoint(512);
    sandboxes = Sandboxes.builder(endpoint.backend().allowMounts().build()).build();
  }

  @AfterEach
  void noSandboxIsLeft() {
    try (TestEndpoint used = endpoint) {
      sandboxes.close();
      assertThat(used.sandboxes()).isEmpty();
    }
  }

  private SandboxSpec.Builder at(String... targets) {
    SandboxSpec.Builder spec = SandboxSpec.builder().agent("test");
    List.of(targets).forEach(target -> spec.mount(Mount.readOnly(source, target)));
    return spec.limits(Limits.builder().disk(8 << 20).build());
  }

  private static String refusal(Code code, Sandboxes provider, SandboxSpec.Builder spec) {
    SandboxException refusal =
        catchThrowableOfType(SandboxException.class, () -> provider.open(spec.build()));
    assertThat(refusal.code()).as(refusal.getMessage()).isEqualTo(code);
    return refusal.getMessage();
  }

  @Test
  void noFileLeavesWithoutTheOptIn() {
    try (Sandboxes unasked = Sandboxes.builder(endpoint.backend().build()).build()) {
      assertThat(refusal(Code.UNSUPPORTED, unasked, at("/data"))).contains("allowMounts()");
    }
  }

  @Test
  void aReadOnlyMountCountsAgainstTheDiskLimit() throws IOException {
    Files.write(source.resolve("large"), new byte[5 << 20]);
    assertThat(refusal(Code.LIMIT_EXCEEDED, sandboxes, at("/one", "/two")))
        .contains(source.toString(), "must fit", "mount less");
    assertThat(sandboxes.open(at("/one").build()).exec("cp /one/large .").stderr())
        .contains("No space");
  }

  @Test
  void aNewFolderAmongTheImagesLeavesTheRestAsItWas() throws IOException {
    Files.writeString(source.resolve("a"), "a\n");
    SandboxSession session =
        sandboxes.open(at("/usr/share/new/one", "/usr/new", "/usr/share/two").build());

    assertThat(session.exec("cat /usr/share/new/one/a /usr/new/a /usr/share/two/a").stdout())
        .isEqualTo("a\na\na\n");
    String look =
        "stat -c '%a %u' /usr /usr/share; ls -d /usr/* /usr/share/*/* | grep -v '/new\\|/two'";
    assertThat(session.exec(look).stdout())
        .isEqualTo(sandboxes.open(at().build()).exec(look).stdout());
    assertThat(session.exec("mkdir /usr/x /usr/share/x /usr/share/new/x").stderr().lines())
        .hasSize(3)
        .allMatch(line -> line.contains("Read-only"));
    assertThat(session.exec("mkdir /x").stderr()).contains("Permission denied");
  }

  @Test
  void whatIsWrittenToAMountShowsInNoFolderOfTheImage() {
    SandboxSession session = sandboxes.open(at().mount(Mount.writable(source, "/root")).build());
    assertThat(session.exec("touch /root/written; ls -d /*/written /.etc/written").stdout())
        .isEqualTo("/root/written\n");
  }

  @Test
  void aTargetIsJudgedByWhereTheImageLeadsIt() {
    assertThat(refusal(Code.START_FAILED, sandboxes, at("/opt/programs/new")))
        .contains("what the sandbox runs on");
    assertThat(refusal(Code.START_FAILED, sandboxes, at("/opt/data", "/data")))
        .contains("another mount");
    assertThat(refusal(Code.START_FAILED, sandboxes, at("/opt/sudo-id/in")))
        .contains("has a file there");
  }

  @Test
  void aPooledSessionGetsTheFolderAsItIsAtTheOpen() throws IOException {
    SandboxSpec spec = at().mount(Mount.writable(source, "/srv/in")).build();
    Pool pool = Pool.builder(1).like(spec).build();
    List<AuditEvent> events = new CopyOnWriteArrayList<>();
    try (Sandboxes pooling =
        Sandboxes.builder(endpoint.backend().allowMounts().build())
            .pool(pool)
            .audit(events::add)
            .build()) {
      await().atMost(Duration.ofMinutes(2)).until(() -> pooling.pooled() == 1);
      Files.writeString(source.resolve("late"), "late");
      pooling.open(spec).exec("cp /srv/in/late /srv/in/back");
    }
    assertThat(events).anyMatch(event -> "pool".equals(event.details().get("start")));
    assertThat(source.resolve("back")).hasContent("late");
  }
}
