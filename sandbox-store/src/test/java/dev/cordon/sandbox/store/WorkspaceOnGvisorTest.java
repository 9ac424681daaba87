package dev.cordon.sandbox.store;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.cordon.sandbox.Command;
import dev.cordon.sandbox.ExecResult;
import dev.cordon.sandbox.Limits;
import dev.cordon.sandbox.Mount;
import dev.cordon.sandbox.Restored;
import dev.cordon.sandbox.Restored.Kept;
import dev.cordon.sandbox.SandboxException;
import dev.cordon.sandbox.SandboxSession;
import dev.cordon.sandbox.SandboxSpec;
import dev.cordon.sandbox.Selector;
import dev.cordon.sandbox.Snapshot;
import dev.cordon.sandbox.TeardownReport;
import dev.cordon.sandbox.Workspace;
import dev.cordon.sandbox.core.Pool;
import dev.cordon.sandbox.core.Sandboxes;
import dev.cordon.sandbox.gvisor.Gvisor;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import javax.crypto.SecretKey;
import javax.crypto.spec.SecretKeySpec;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Workspaces beside the other things that a spec can ask for. */
@Tag("gvisor")
class WorkspaceOnGvisorTest {
  private static final SecretKey KEY = new SecretKeySpec(new byte[32], "AES");

  @TempDir Path folder;
  private Sandboxes sandboxes;

  @BeforeEach
  void start() {
    sandboxes = builder().build();
  }

  @AfterEach
  void stop() {
    sandboxes.close();
  }

  private Sandboxes.Builder builder() {
    return Sandboxes.builder(Gvisor.local()).store(Stores.folder(folder.resolve("store"), KEY));
  }

  private static SandboxSpec.Builder spec() {
    return SandboxSpec.builder().agent("test").workspace("chat");
  }

  private static String output(SandboxSession session, String command) {
    ExecResult result = session.exec(command);
    assertThat(result.succeeded()).as(result.stderr()).isTrue();
    return result.stdout();
  }

  /** Runs a command in a session of its own, which must save all. */
  private String once(SandboxSpec.Builder spec, String command) {
    SandboxSession session = sandboxes.open(spec.build());
    try (session) {
      return output(session, command);
    } finally {
      assertThat(session.teardown().orElseThrow().failures()).isEmpty();
    }
  }

  @Test
  void variablesOutlastADrainATakeoverAndAnIdleSpellAndFallBackToFiles() {
    SandboxSpec.Builder spec = spec().workspace(Workspace.named("chat").keepingVariables());
    try (Sandboxes old = builder().build();
        SandboxSession first = old.open(spec.build())) {
      first.runCode("turns = ['drained']; open('note', 'w').write('kept')");
      old.drain(Duration.ofMinutes(2));
    }
    Limits brief = Limits.builder().idle(Duration.ofSeconds(3)).build();
    try (Sandboxes other = builder().build();
        SandboxSession second = other.open(spec.build())) {
      assertThat(second.restored()).contains(Restored.of(Kept.VARIABLES, true));
      second.runCode("turns.append('taken'); open('note', 'a').write(' twice')");

      try (SandboxSession third = sandboxes.open(spec.build().toBuilder().limits(brief).build())) {
        third.runCode("turns.append('idle')");
        CompletableFuture<TeardownReport> idle = new CompletableFuture<>();
        third.onEnd(idle::complete);
        assertThat(idle.join().failures()).isEmpty();
      }
    }
    try (SandboxSession fourth = sandboxes.open(spec.build())) {
      assertThat(fourth.runCode("turns").text()).contains("['drained', 'taken', 'idle']");

      try (SandboxSession smaller =
          sandboxes.open(spec.limits(Limits.builder().memory(300 << 20).build()).build())) {
        assertThat(smaller.restored()).contains(Restored.of(Kept.FILES, true));
        assertThat(smaller.runCode("turns").succeeded()).isFalse();
        assertThat(smaller.files().readString("note")).isEqualTo("kept twice");
      }
    }
  }

  @Test
  void aPackageThatPipInstalledComesBackInAPooledSandbox() throws InterruptedException {
    once(
        spec(),
        """
        mkdir -p /tmp/w/tiny-1.dist-info; cd /tmp/w; echo 'ANSWER = 42' >tiny.py; cd tiny-1.dist-info
        printf 'Metadata-Version: 2.1\\nName: tiny\\nVersion: 1\\n' >METADATA; : >RECORD
        printf 'Wheel-Version: 1.0\\nRoot-Is-Purelib: true\\nTag: py3-none-any\\n' >WHEEL; cd ..
        python3 -m zipfile -c ../tiny-1-py3-none-any.whl *
        python3 -m pip install -q --no-index ../tiny-1-py3-none-any.whl
        """);
    try (Sandboxes pooled = builder().pool(Pool.builder(1).build()).build()) {
      while (pooled.pooled() == 0) {
        Thread.sleep(20);
      }
      try (SandboxSession session = pooled.open(spec().build())) {
        assertThat(session.runCode("import tiny; tiny.ANSWER").text()).contains("42");
      }
    }
  }

  @Test
  void whatRootWroteComesBackForAnOrdinaryUserAndTheOtherWayRound() {
    once(
        spec().root(),
        "echo root >a; chmod 4755 a; chown 7:7 a; echo home >~/b; echo lost >/etc/c");

    assertThat(once(spec(), "cat a ~/b; echo user >>a; stat -c %a a; test ! -e /etc/c"))
        .isEqualTo("root\nhome\n755\n");
    assertThat(once(spec().root(), "cat a")).isEqualTo("root\nuser\n");
  }

  @Test
  void aMountIsNeitherSavedNorWrittenOverAndWhatItCoversIsKept() throws IOException {
    Path data = Files.createDirectory(folder.resolve("data"));
    Files.writeString(data.resolve("table"), "mounted\n");
    once(spec(), "mkdir -p in/data; echo covered >in/data/old; echo beside >in/file");

    String list = "find . -type f | sort";
    assertThat(once(spec().mount(Mount.readOnly(data, "/workspace/in/data")), "echo >new;" + list))
        .isEqualTo("./in/data/table\n./in/file\n./new\n");
    assertThat(
            once(
                spec().mount(Mount.writable(data, "/workspace")),
                "echo >made; echo >~/own;" + list))
        .isEqualTo("./made\n./table\n");

    assertThat(data.toFile().list()).containsExactlyInAnyOrder("table", "made");
    assertThat(once(spec(), "test -e ~/own &&" + list))
        .isEqualTo("./in/data/old\n./in/file\n./new\n");
  }

  @Test
  void aSnapshotIsTheStartOfANewWorkspaceAndGivesWayToASavedOne() {
    Snapshot snapshot = Snapshot.at(folder.resolve("snapshot"), KEY);
    try (SandboxSession template = sandboxes.open(spec().workspace("template").build())) {
      template.runCode("answer = 42; open('seed', 'w').close(); open('unwanted', 'w').close()");
      template.saveWorkspace();
      template.save(snapshot);
    }
    assertThat(once(spec().from(snapshot), "rm unwanted; touch own; ls")).isEqualTo("own\nseed\n");

    try (SandboxSession again = sandboxes.open(spec().from(snapshot).build())) {
      assertThat(output(again, "ls")).isEqualTo("own\nseed\n");
      assertThat(again.runCode("answer").text()).contains("42");
    }
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void aSaveBesideAnInterpreterOpensOnlyTheFilesThatHaveChanged(boolean asRoot) {
    try (SandboxSession session = sandboxes.open((asRoot ? spec().root() : spec()).build())) {
      output(session, "touch edited untouched; ps aux");
      session.saveWorkspace();
      session.runCode(
          """
          import ctypes, select
          open('edited', 'w').close()
          libc, IN_OPEN = ctypes.CDLL(None), 0x20
          watches = {libc.inotify_init(): name for name in (b'edited', b'untouched')}
          for fd, name in watches.items():
              libc.inotify_add_watch(fd, name, IN_OPEN)
          """);

      session.saveWorkspace();

      assertThat(
              session
                  .runCode("[watches[fd] for fd in select.select(watches, [], [], 0)[0]]")
                  .text())
          .contains("[b'edited']");
    }
  }

  @Test
  void aFileThatCannotBeReadIsNamedAndKeepsWhatWasSavedOfIt() {
    try (SandboxSession session = sandboxes.open(spec().build())) {
      output(session, "echo old >locked");
      session.saveWorkspace();
      output(session, "echo new >locked; chmod 0 locked; echo saved >other");

      assertThat(session.saveWorkspace().leftOut()).containsOnlyKeys("/workspace/locked");
    }
    assertThat(once(spec(), "cat locked other")).isEqualTo("old\nsaved\n");
  }

  @Test
  void aFolderThatCannotBeEnteredDoesNotKeepTheWorkspaceFromOpening() {
    try (SandboxSession session = sandboxes.open(spec().build())) {
      output(session, "mkdir -p a/b; echo kept >a/b/c");
      session.saveWorkspace();
      output(session, "chmod 644 a");
    }
    assertThat(once(spec(), "stat -c %a a; chmod 755 a; cat a/b/c; echo new >a/b/d"))
        .isEqualTo("644\nkept\n");
    assertThat(once(spec(), "cat a/b/d")).isEqualTo("new\n");
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void aFileBesideANewMountIsSaved(boolean writable) throws IOException {
    Path data = Files.createDirectory(folder.resolve("data"));
    once(spec(), "true");
    String target = "/workspace/in/data";
    Mount mount = writable ? Mount.writable(data, target) : Mount.readOnly(data, target);
    once(spec().mount(mount), "echo beside >in/file");
    assertThat(once(spec().mount(mount), "cat in/file")).isEqualTo("beside\n");
  }

  @Test
  void theRestIsSavedAfterRootHasRemovedTheHomeFolder() {
    once(spec(), "echo old >~/old");
    once(spec().root(), "echo kept >a; rm -rf ~ || true");
    assertThat(once(spec(), "cat a; test ! -e ~/old")).isEqualTo("kept\n");
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void anEditThroughAMappingThatStaysOpenIsSavedInBothFolders(boolean asRoot) {
    try (SandboxSession session = sandboxes.open((asRoot ? spec().root() : spec()).build())) {
      output(session, "echo old >a; echo old >~/b");
      session.runCode(
          """
          import mmap
          files = [open(name, 'r+b') for name in ('a', '/home/sandbox/b')]
          maps = [mmap.mmap(file.fileno(), 0) for file in files]
          """);
      session.saveWorkspace();
      session.runCode("for each in maps: each[:3] = b'new'");
      session.saveWorkspace();
      sandboxes.destroy(Selector.all());
    }
    assertThat(once(spec(), "cat a ~/b")).isEqualTo("new\nnew\n");
  }

  @Test
  void variablesOutlastADrainAndATakeoverThatComeTogether() {
    SandboxSpec spec = spec().workspace(Workspace.named("chat").keepingVariables()).build();
    try (Sandboxes old = builder().build();
        SandboxSession first = old.open(spec)) {
      first.runCode("x = 42");
      CompletableFuture<?> drained =
          CompletableFuture.runAsync(() -> old.drain(Duration.ofMinutes(2)));
      try (SandboxSession second = sandboxes.open(spec)) {
        assertThat(second.runCode("x").text()).contains("42");
      }
      drained.join();
    }
  }

  @Test
  void aWorkloadThatKillsAllItCanAndKeepsWritingIsStillSaved() {
    try (SandboxSession session = sandboxes.open(spec().build())) {
      output(session, "echo first >log");
      session.saveWorkspace();
      session.exec("echo second >>log; kill -9 -1");
      session.start(
          Command.shell("while :; do mkdir -p a/b; echo >a/b/c; mv a z; rm -r z; done").build());
      for (int saves = 0; saves < 20; saves++) {
        session.saveWorkspace();
      }
    }
    assertThat(once(spec(), "cat log")).isEqualTo("first\nsecond\n");
  }

  @Test
  void filesThatDoNotFitTheDiskAreRefusedAndStayInTheStore() {
    once(spec(), "head -c 12M /dev/urandom >large");

    assertThatThrownBy(
            () -> sandboxes.open(spec().limits(Limits.builder().disk(8 << 20).build()).build()))
        .isInstanceOf(SandboxException.class)
        .hasMessageContaining("do not fit in the sandbox");
    assertThat(once(spec(), "stat -c %s large")).isEqualTo((12 << 20) + "\n");
  }
}
