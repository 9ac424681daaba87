package dev.cordon.sandbox.gvisor;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowableOfType;
import static org.awaitility.Awaitility.await;

import dev.cordon.sandbox.AuditEvent;
import dev.cordon.sandbox.CodeResult;
import dev.cordon.sandbox.Command;
import dev.cordon.sandbox.Credential;
import dev.cordon.sandbox.ExecResult;
import dev.cordon.sandbox.Limit;
import dev.cordon.sandbox.Limits;
import dev.cordon.sandbox.SandboxException;
import dev.cordon.sandbox.SandboxException.Code;
import dev.cordon.sandbox.SandboxProcess;
import dev.cordon.sandbox.SandboxSession;
import dev.cordon.sandbox.SandboxSession.State;
import dev.cordon.sandbox.SandboxSpec;
import dev.cordon.sandbox.Secret;
import dev.cordon.sandbox.Selector;
import dev.cordon.sandbox.Snapshot;
import dev.cordon.sandbox.Snippet;
import dev.cordon.sandbox.TeardownReport;
import dev.cordon.sandbox.conformance.internal.Probes;
import dev.cordon.sandbox.conformance.internal.TestAuthority;
import dev.cordon.sandbox.conformance.internal.WebCanary;
import dev.cordon.sandbox.core.Sandboxes;
import java.io.File;
import java.io.IOException;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.stream.Stream;
import javax.crypto.spec.SecretKeySpec;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.api.io.TempDir;

@ExtendWith(NeedsGvisor.class)
@Tag("gvisor")
class SnapshotTest {
  private static final String SECRET = "canary-4kq9Zt2Lw8Xn";
  private static final String DRAWS =
      "import random, numpy, os, ssl, secrets, tempfile\n"
          + "print(random.random(), numpy.random.rand(), os.urandom(8).hex(),"
          + " ssl.RAND_bytes(8).hex(), secrets.token_hex(8), tempfile.mktemp(),"
          + " os.environ['TOKEN'], os.environ['CORDON_SESSION_ID'],"
          + " open('/run/cordon/ca-extra.pem').read().split()[-4])";

  private final Site site = new Site();
  private final Queue<AuditEvent> events = new ConcurrentLinkedQueue<>();
  private final Sandboxes sandboxes = provider();
  private final TestAuthority authority = new TestAuthority();
  private final WebCanary server = new WebCanary(authority.server("api.example.com"));
  private final String url = "https://api.example.com:" + server.port();
  @TempDir Path folder;

  private Sandboxes provider() {
    return site.sandboxes().audit(events::add).build();
  }

  @AfterEach
  void nothingIsLeft() throws IOException {
    assertThat(sandboxes.destroy(Selector.all())).allMatch(TeardownReport::isClean);
    sandboxes.close();
    server.close();
    site.close();
  }

  private static Snapshot snapshotIn(Path folder) {
    return Snapshot.at(folder.resolve("saved"), new SecretKeySpec(new byte[32], "AES"));
  }

  private SandboxSpec.Builder withToken() {
    return Site.SPEC.toBuilder()
        .host("api.example.com", "127.0.0.1")
        .trust(authority.certificate())
        .credential(Credential.bearer("TOKEN", Secret.of(SECRET)).scope(url).build());
  }

  private static String output(SandboxSession session, String line) {
    ExecResult result = session.exec(line);
    assertThat(result.succeeded()).as("%s", result).isTrue();
    return result.stdout().strip();
  }

  private static String printed(SandboxSession session, Snippet.Builder code) {
    CodeResult result = session.runCode(code.build());
    assertThat(result.succeeded()).as("%s", result).isTrue();
    return result.stdout().strip();
  }

  @Test
  void aRestoreThatRunscRefusesIsReportedWithoutWaitingForATimeout() throws IOException {
    Path runsc =
        Files.writeString(
            folder.resolve("runsc"),
            """
            #!/bin/sh
            case "$*" in *" restore "*) echo no luck >&2; exit 1 ;; esac
            exec %s "$@"
            """
                .formatted(System.getenv().getOrDefault("CORDON_RUNSC", "runsc")));
    assertThat(runsc.toFile().setExecutable(true)).isTrue();
    Gvisor refusing = Gvisor.builder().runsc(runsc).stateFolder(site.folder).build();
    try (Sandboxes other = Sandboxes.builder(refusing).build()) {
      try (SandboxSession original = other.open(Site.SPEC)) {
        original.save(snapshotIn(folder));
      }
      assertThatThrownBy(() -> other.open(Site.SPEC.toBuilder().from(snapshotIn(folder)).build()))
          .hasMessageContainingAll("no luck", "died");
      assertThat(site.sandboxFolders()).isEmpty();
    }
  }

  @Test
  void aSnapshotThatIsBoundToATenantIsThatTenantsAlone() {
    Snapshot bound = snapshotIn(folder).forTenant("acme");
    SandboxSpec acme = Site.SPEC.toBuilder().tenant("acme").build();
    SandboxSession original = sandboxes.open(acme);
    original.files().write("file", "saved");
    assertThatThrownBy(() -> original.save(bound.forTenant("globex")))
        .hasMessageContainingAll("Cannot save", "globex", "acme");
    assertThat(bound.file()).doesNotExist();
    original.save(bound);

    SandboxSpec from = acme.toBuilder().from(bound).build();
    assertThatThrownBy(() -> sandboxes.open(from.toBuilder().tenant("globex").build()))
        .hasMessageContaining("bound to the tenant \"acme\"");
    assertThatThrownBy(() -> sandboxes.open(Site.SPEC.toBuilder().from(bound).build()))
        .hasMessageContaining("has no tenant");
    assertThat(sandboxes.open(from).files().readString("file")).isEqualTo("saved");
  }

  @Test
  void copiesKeepTheStateAndShareNoFileTokenAuthorityOrRandomSequence() {
    SandboxSession original = sandboxes.open(withToken().build());
    original.files().write("file", "saved");
    printed(original, Snippet.python("kept = 41\n" + DRAWS));
    printed(original, Snippet.of(Snippet.Language.BASH, "kept=bash"));
    original.save(snapshotIn(folder));
    original.files().write("file", "later");

    SandboxSpec from = withToken().from(snapshotIn(folder)).build();
    List<String> draws =
        new ArrayList<>(List.of(printed(original, Snippet.python(DRAWS)).split(" ")));
    // Another provider, as after a restart of the application.
    try (Sandboxes other = provider()) {
      for (SandboxSession copy : List.of(sandboxes.open(from), other.open(from))) {
        assertThat(output(copy, "cat file; echo changed >file")).isEqualTo("saved");
        assertThat(printed(copy, Snippet.python("print(kept + 1); kept = 0"))).isEqualTo("42");
        assertThat(printed(copy, Snippet.of(Snippet.Language.BASH, "echo $kept $TOKEN")))
            .isEqualTo("bash " + output(copy, "echo $TOKEN"));
        Collections.addAll(draws, printed(copy, Snippet.python(DRAWS)).split(" "));
        assertThat(draws).contains(copy.id());
        printed(
            copy,
            Snippet.python(
                "import requests\nrequests.get('%s', headers={'Authorization': 'Bearer ' + os.environ['TOKEN']}).raise_for_status()"
                    .formatted(url)));
        assertThat(events)
            .anyMatch(
                event ->
                    event.sessionId().equals(copy.id())
                        && event.type() == AuditEvent.Type.FILE_OPENED
                        && "/workspace/file".equals(event.details().get("path")));
      }
    }
    assertThat(draws).hasSize(27).doesNotHaveDuplicates();
    assertThat(server.requests())
        .extracting(request -> request.header("Authorization"))
        .containsExactly("Bearer " + SECRET, "Bearer " + SECRET);
    assertThat(original.files().readString("file")).isEqualTo("later");
  }

  @Test
  void aCopyEndsTheInputOfATerminalAndForwardsPortsOfItsOwn() throws IOException {
    SandboxSession original = sandboxes.open(Site.SPEC);
    SandboxProcess shell =
        original.start(
            Command.shell("echo up; cat; seq 50000; touch done").terminal(80, 24).build());
    assertThat(shell.stdout().read()).isEqualTo('u');
    SandboxProcess web = original.start(Probes.network("serve", "127.0.0.1", 8000).build());
    assertThat(web.stdout().read()).isEqualTo('l');
    original.forward(8000);
    original.save(snapshotIn(folder));

    SandboxSession copy = sandboxes.open(Site.SPEC.toBuilder().from(snapshotIn(folder)).build());
    output(copy, "until [ -e done ]; do sleep .05; done");
    URI page = URI.create("http://127.0.0.1:" + copy.forward(8000).address().getPort());
    assertThat(page.toURL().openStream()).hasContent("own server");
    assertThat(shell.isAlive()).isTrue();
  }

  @Test
  void otherProcessesLiveOnWithDeadStandInsUnderTheNewPolicyAndLimits() {
    Limits limits = Limits.builder().disk(8 << 20).build();
    SandboxSession original = sandboxes.open(withToken().limits(limits).build());
    String oldToken = output(original, "mkfifo go; echo $TOKEN");
    original.start(
        Command.shell(
                "read <go; echo to nobody; curl -sS -H \"Authorization: Bearer $TOKEN\" "
                    + url
                    + "; touch done")
            .build());
    original.start(Command.shell("python3 -m http.server -b 127.0.0.1 8000").build());
    output(original, "until curl -s 127.0.0.1:8000; do sleep .1; done; curl -sS " + url);
    printed(original, Snippet.of(Snippet.Language.JAVASCRIPT, "var kept = 1"));
    original.save(snapshotIn(folder));

    SandboxSession copy =
        sandboxes.open(withToken().limits(limits).from(snapshotIn(folder)).build());
    assertThat(output(copy, "curl -sS 127.0.0.1:8000")).contains("Directory listing");
    output(copy, "echo >go; until [ -e done ]; do sleep .1; done");
    assertThat(server.requests())
        .extracting(request -> request.header("Authorization"))
        .containsExactly(null, "Bearer " + oldToken);
    CodeResult node = copy.runCode(Snippet.of(Snippet.Language.JAVASCRIPT, "typeof kept").build());
    assertThat(node.stateLost()).isTrue();
    assertThat(node.text()).contains("undefined");
    assertThat(copy.exec("head -c 9M /dev/zero >big").endedBy()).contains(Limit.DISK);

    // A copy can be saved in its turn, and rules never come from a snapshot.
    copy.save(snapshotIn(folder));
    SandboxSession bare =
        sandboxes.open(Site.SPEC.toBuilder().limits(limits).from(snapshotIn(folder)).build());
    assertThat(bare.exec("curl -sS " + url).denials()).isNotEmpty();
    assertThat(output(bare, "echo ${TOKEN-none}; ls done")).isEqualTo("none\ndone");
  }

  @Test
  void aDamagedOrMismatchedSnapshotIsRefusedAndLeavesNothing() throws IOException {
    Snapshot snapshot = snapshotIn(folder);
    File wardensDescriptors;
    try (SandboxSession original = sandboxes.open(Site.SPEC)) {
      original.files().write("file", SECRET);
      original.save(snapshot);
      long warden =
          ProcessHandle.current()
              .children()
              .filter(child -> child.children().anyMatch(site.runtimes()::contains))
              .findFirst()
              .orElseThrow()
              .pid();
      wardensDescriptors = new File("/proc/" + warden + "/fd");
    }
    int held = wardensDescriptors.list().length;
    byte[] whole = Files.readAllBytes(snapshot.file());
    assertThat(new String(whole, ISO_8859_1)).doesNotContain(SECRET);
    SandboxSpec from = Site.SPEC.toBuilder().from(snapshot).build();
    assertRefused(
        from.toBuilder().limits(Limits.builder().memory(64 << 20).build()).build(),
        "memory: 64MiB");
    whole[whole.length - 1] ^= 1;
    Files.write(snapshot.file(), whole);
    assertRefused(from, "damaged");
    await().until(() -> wardensDescriptors.list().length <= held);
    assertThat(site.runtimes()).isEmpty();
    try (Stream<Path> all = Files.walk(site.folder)) {
      assertThat(all).noneMatch(path -> path.toString().endsWith(".img"));
    }
  }

  private void assertRefused(SandboxSpec spec, String why) {
    SandboxException refusal =
        catchThrowableOfType(SandboxException.class, () -> sandboxes.open(spec));
    assertThat(refusal).hasMessageContaining(why);
    assertThat(refusal.code()).isEqualTo(Code.BAD_SNAPSHOT);
  }

  @Test
  void aPausedSessionStandsStillAndCanBeLockedDownSavedResumedOrClosed() throws IOException {
    SandboxSession session = sandboxes.open(withToken().build());
    SandboxProcess busy = session.start(Command.shell("echo up; while :; do :; done").build());
    assertThat(busy.stdout().readNBytes(3)).hasSize(3);
    session.pause();
    session.pause();
    assertThat(session.state()).isEqualTo(State.PAUSED);
    await().atMost(Duration.ofMinutes(1)).until(site::isFrozen);
    assertThat(catchThrowableOfType(SandboxException.class, () -> session.exec("true")).code())
        .isEqualTo(Code.PAUSED);
    session.lockDown();
    session.extend(Duration.ofMinutes(1));
    session.save(snapshotIn(folder));
    await().atMost(Duration.ofMinutes(1)).until(site::isFrozen);
    session.resume();
    assertThat(output(session, "echo ${TOKEN-none}")).isEqualTo("none");
    assertThat(busy.isAlive()).isTrue();
    session.pause();
    session.close();
    assertThat(session.teardown().orElseThrow().isClean()).isTrue();
    assertThat(events)
        .extracting(AuditEvent::type)
        .containsSubsequence(
            AuditEvent.Type.SESSION_PAUSED,
            AuditEvent.Type.SNAPSHOT_SAVED,
            AuditEvent.Type.SESSION_RESUMED,
            AuditEvent.Type.SESSION_PAUSED);
    assertThat(
            output(
                sandboxes.open(Site.SPEC.toBuilder().from(snapshotIn(folder)).build()),
                "echo awake"))
        .isEqualTo("awake");
  }

  @Test
  void anOrdinaryUserCanPauseSaveAndRestore() throws Exception {
    try (Site theirs = new Site();
        ChildJvm child = new ChildJvm(theirs, true, "256m", SnapshotTest.class)) {
      assertThat(child.finish()).endsWith("root: false, 42");
    }
  }

  public static void main(String[] args) throws IOException {
    Path folder = Files.createTempDirectory("cordon-snapshot");
    try (Sandboxes sandboxes = Sandboxes.builder(Gvisor.local()).build();
        SandboxSession original = sandboxes.open(Site.SPEC)) {
      original.runCode("kept = 42");
      original.pause();
      original.resume();
      original.save(snapshotIn(folder));
      SandboxSession copy = sandboxes.open(Site.SPEC.toBuilder().from(snapshotIn(folder)).build());
      System.out.println("root: " + ChildJvm.IS_ROOT + ", " + copy.runCode("kept").text());
    } finally {
      Files.deleteIfExists(snapshotIn(folder).file());
      Files.delete(folder);
    }
  }
}
