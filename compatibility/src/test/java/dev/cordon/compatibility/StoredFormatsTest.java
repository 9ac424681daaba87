package dev.cordon.compatibility;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import dev.cordon.sandbox.AuditEvent;
import dev.cordon.sandbox.Command;
import dev.cordon.sandbox.ExecResult;
import dev.cordon.sandbox.FileInfo;
import dev.cordon.sandbox.ForwardedPort;
import dev.cordon.sandbox.SandboxException;
import dev.cordon.sandbox.SandboxProcess;
import dev.cordon.sandbox.SandboxSession;
import dev.cordon.sandbox.SandboxSpec;
import dev.cordon.sandbox.Snapshot;
import dev.cordon.sandbox.Snippet;
import dev.cordon.sandbox.conformance.internal.WebCanary;
import dev.cordon.sandbox.core.Sandboxes;
import dev.cordon.sandbox.core.internal.audit.AuditVerifier;
import dev.cordon.sandbox.core.internal.store.MemoryStore;
import dev.cordon.sandbox.gvisor.Gvisor;
import dev.cordon.sandbox.gvisor.PullProgress;
import java.io.IOException;
import java.net.Socket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Clock;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** What the last release stores, in a JVM of its own, opens whole in this one. */
class StoredFormatsTest {
  private static final Path SAMPLES =
      Release.FOLDER.resolve("sandbox-core/src/test/resources/policy");
  private static final String SERVER =
      "import socket; s = socket.create_server(('127.0.0.1', 8123)); print(flush=True);"
          + " s.accept()[0].sendall(b'served')";

  @TempDir static Path folder;
  private static Stored stored;
  private static List<String> events;

  @BeforeAll
  static void storeWithTheRelease() throws Exception {
    stored = new Stored(folder);
    Files.createDirectory(folder.resolve("logs"));
    Files.writeString(Files.createDirectory(folder.resolve("data")).resolve("table"), "mounted");
    Release.execute(
        "/usr/bin/python3", "src/test/python/make_image.py", folder.resolve("image.tar"));
    try (WebCanary down = new WebCanary(null)) {
      down.on("/services/collector/event", exchange -> WebCanary.reply(exchange, 503, "{}"));
      Release.run(Stored.class, folder, SAMPLES, down.port());
    }
    events = new ArrayList<>();
    for (Path log : logs()) {
      events.addAll(Files.readAllLines(log));
    }
  }

  private static List<Path> logs() throws IOException {
    try (Stream<Path> files = Files.list(folder.resolve("logs"))) {
      return files.filter(file -> file.toString().endsWith(".jsonl")).sorted().toList();
    }
  }

  @Test
  void policyAndCeilingFilesMeanTheSame() {
    assertThat(folder.resolve("policies"))
        .hasContent(Stored.describePolicies(SAMPLES))
        .content()
        .contains("REPORTS_TOKEN", "EXCEEDS_CEILING");
  }

  @Test
  void auditLogsVerifyAndCanBeAddedTo() throws IOException {
    assertThat(logs()).hasSizeGreaterThan(1);
    try (Sandboxes sandboxes = Sandboxes.builder(stored.backend()).audit(stored.log()).build()) {
      sandboxes.open(Stored.SPEC).close();
    }
    AuditVerifier.Verdict verdict = AuditVerifier.verify(logs(), AuditVerifier.Duplicates.REFUSED);
    assertThat(verdict.faults()).isEmpty();
    assertThat(verdict.events()).isGreaterThan(events.size());
    assertThat(verdict.sessions()).isEqualTo(3);
  }

  @Test
  void everyEventInTheSpoolIsDelivered() throws IOException {
    ObjectMapper json = new ObjectMapper();
    List<JsonNode> delivered = new CopyOnWriteArrayList<>();
    try (WebCanary siem = new WebCanary(null)) {
      siem.on(
          "/services/collector/event",
          exchange -> {
            json.readerFor(JsonNode.class)
                .<JsonNode>readValues(exchange.getRequestBody())
                .forEachRemaining(envelope -> delivered.add(envelope.get("event")));
            WebCanary.reply(exchange, 200, "{\"code\":0}");
          });
      stored.siem(siem.port(), Duration.ofMinutes(2)).close();
    }
    List<JsonNode> recorded =
        json.readerFor(JsonNode.class).<JsonNode>readValues(String.join("\n", events)).readAll();
    assertThat(delivered).hasSizeGreaterThan(10).containsExactlyElementsOf(recorded);
  }

  @Test
  void aCachedImageRunsWithoutBeingUnpackedAgain() {
    List<PullProgress> pulls = new CopyOnWriteArrayList<>();
    Gvisor backend =
        Gvisor.builder().imageCache(folder.resolve("cache")).onPull(pulls::add).build();
    assertThat(backend.images().list())
        .singleElement()
        .satisfies(image -> assertThat(image.references()).containsExactly(stored.image()));
    try (Sandboxes sandboxes = Sandboxes.builder(backend).build();
        SandboxSession session = sandboxes.open(stored.spec("image"))) {
      assertThat(session.exec("echo $GREETING $PWD; cat seed").stdout())
          .isEqualTo("hello /srv/app\nseeded");
    }
    assertThat(pulls).isEmpty();
  }

  @ParameterizedTest
  @ValueSource(strings = {"plain", "image"})
  void aCopyFromASnapshotDoesAllThatASessionDoesAndCanBeSavedAgain(String name) throws IOException {
    Snapshot again = stored.snapshot(name + "-again");
    try (Sandboxes sandboxes = Sandboxes.builder(stored.backend()).build()) {
      for (Snapshot snapshot : List.of(stored.snapshot(name), again)) {
        try (SandboxSession copy =
            sandboxes.open(stored.spec(name).toBuilder().from(snapshot).build())) {
          exercise(copy);
          if (name.equals("image")) {
            assertThat(copy.exec("cat /data/table seed; echo >/data/new").stdout())
                .isEqualTo("mountedseeded");
            assertThat(folder.resolve("data/new")).doesNotExist();
          }
          if (snapshot != again) {
            copy.save(again);
          }
        }
      }
    }
  }

  private static void exercise(SandboxSession copy) throws IOException {
    assertThat(copy.exec("cat kept.txt").stdout()).isEqualTo("from the release");
    copy.files().writeFrom("new.txt", out -> out.write('x'));
    assertThat(copy.files().readString("new.txt")).isEqualTo("x");
    assertThat(copy.files().list(".")).extracting(FileInfo::name).contains("kept.txt");
    assertThat(
            copy.exec(Command.shell("while :; do :; done").timeout(Duration.ofMillis(200)).build())
                .ending())
        .isEqualTo(ExecResult.Ending.TIMED_OUT);

    assertThat(copy.runCode("answer").text()).contains("42");
    assertThat(copy.runCode(Snippet.of(Snippet.Language.BASH, "echo $word").build()).stdout())
        .isEqualTo("kept\n");
    assertThat(
            copy.runCode(Snippet.python("open('made', 'w').close()").context("new").build())
                .files())
        .extracting(FileInfo::name)
        .containsExactly("made");

    Command size =
        Command.shell("python3 -c 'import os; print(*os.get_terminal_size())'")
            .terminal(100, 30)
            .build();
    assertThat(copy.exec(size).stdout()).startsWith("100 30");

    try (SandboxProcess server =
            copy.start(Command.argv(List.of("python3", "-c", SERVER)).build());
        ForwardedPort port = copy.forward(8123)) {
      assertThat(server.stdout().read()).isEqualTo('\n');
      try (Socket client = new Socket(port.address().getAddress(), port.address().getPort())) {
        assertThat(client.getInputStream()).hasContent("served");
      }
    }
    copy.pause();
    copy.resume();
    assertThat(copy.exec("true").succeeded()).isTrue();
  }

  @Test
  void whatASnapshotPredatesIsRefusedByName() {
    Snapshot bound = stored.snapshot("plain").forTenant("acme");
    try (Sandboxes sandboxes = Sandboxes.builder(stored.backend()).build()) {
      assertThatThrownBy(() -> sandboxes.open(Stored.SPEC.toBuilder().from(bound).build()))
          .isInstanceOf(SandboxException.class)
          .hasMessageContaining("tenant");
    }
    SandboxSpec lasting =
        Stored.SPEC.toBuilder().from(stored.snapshot("plain")).workspace("chat").build();
    try (Sandboxes sandboxes =
        Sandboxes.builder(stored.backend())
            .store(new MemoryStore(Clock.systemUTC()).asStore())
            .build()) {
      assertThatThrownBy(() -> sandboxes.open(lasting))
          .isInstanceOf(SandboxException.class)
          .hasMessageContaining("had no lasting workspaces");
    }
  }

  /** Its supervisor has no filter that refuses the call. */
  @Test
  void aFileThatACopyOpensWithOpenat2LeavesAnEvent() {
    List<AuditEvent> trail = new CopyOnWriteArrayList<>();
    try (Sandboxes sandboxes = Sandboxes.builder(stored.backend()).audit(trail::add).build();
        SandboxSession copy =
            sandboxes.open(Stored.SPEC.toBuilder().from(stored.snapshot("plain")).build())) {
      copy.exec(
          "python3 -BSc \"import ctypes, struct; ctypes.CDLL(None).syscall(437, -100, b'hidden',"
              + " struct.pack('3Q', 0o101, 0o644, 0), 24)\"");
      assumeTrue(copy.files().exists("hidden"), "This runsc has no openat2.");
    }
    assertThat(trail)
        .anyMatch(
            event ->
                event.type() == AuditEvent.Type.FILE_OPENED
                    && event.details().containsKey("unreadable"));
  }
}
