package dev.cordon.sandbox.gvisor;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import dev.cordon.sandbox.AuditEvent;
import dev.cordon.sandbox.CodeResult;
import dev.cordon.sandbox.Command;
import dev.cordon.sandbox.SandboxSession;
import dev.cordon.sandbox.Snippet;
import dev.cordon.sandbox.core.Sandboxes;
import java.io.File;
import java.io.IOException;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

/** What must still hold where a call takes a short cut. */
@ExtendWith(NeedsGvisor.class)
@Tag("gvisor")
class ShortCallTest {
  private final Site site = new Site();
  private final List<AuditEvent.Type> recorded = new CopyOnWriteArrayList<>();
  private volatile boolean interruptAtTheStart;
  private final Sandboxes sandboxes = site.sandboxes().audit(this::record).build();
  private final SandboxSession session = sandboxes.open(Site.SPEC);

  private void record(AuditEvent event) {
    recorded.add(event.type());
    if (interruptAtTheStart && event.type() == AuditEvent.Type.CODE_STARTED) {
      interruptAtTheStart = false;
      Thread.currentThread().interrupt();
    }
  }

  @AfterEach
  void nothingIsLeft() throws IOException {
    sandboxes.close();
    site.close();
  }

  @Test
  void aListenerMayCallTheSessionWhateverCellsCameBefore() {
    List<String> answers = new CopyOnWriteArrayList<>();
    Snippet listened =
        Snippet.python("import os; os.write(1, b'a'); os.write(2, b'b')")
            .onStdout(text -> answers.add(session.exec("echo -n " + text).stdout()))
            .onStderr(text -> answers.add(session.exec("echo -n " + text).stdout()))
            .build();
    for (int round = 0; round < 2; round++) {
      assertThat(session.runCode(listened).succeeded()).isTrue();
      assertThat(session.runCode("print('c', end='')").stdout()).isEqualTo("c");
    }
    assertThat(answers).containsExactlyInAnyOrder("a", "b", "a", "b");
  }

  @Test
  void aCellWhoseCallerIsInterruptedAsItStartsIsStoppedAndItsEndRecorded() {
    session.runCode("import time; kept = 1");
    interruptAtTheStart = true;
    assertThatThrownBy(() -> session.runCode("time.sleep(600)")).hasMessageContaining("interrupt");
    assertThat(Thread.interrupted()).isTrue();

    assertThat(session.runCode("kept").text()).isEqualTo("1");
    assertThat(recorded).filteredOn(AuditEvent.Type.CODE_ENDED::equals).hasSize(3);
  }

  @Test
  void soIsOneWhoseInterpreterMustWaitForRoomInTheChannel() throws Exception {
    ProcessHandle kernel = kernel();
    Command large = Command.argv(Collections.nCopies(15, "x".repeat(100_000))).build();
    List<Thread> senders =
        Stream.generate(() -> new Thread(() -> session.exec(large))).limit(2).toList();
    ChildJvm.signal(kernel, "STOP");
    try {
      senders.forEach(Thread::start);
      await().until(() -> senders.stream().allMatch(t -> t.getState().name().endsWith("WAITING")));
      interruptAtTheStart = true;
      assertThatThrownBy(() -> session.runCode("import time; time.sleep(600)"))
          .hasMessageContaining("interrupt");
      assertThat(Thread.interrupted()).isTrue();
    } finally {
      ChildJvm.signal(kernel, "CONT");
    }

    assertThat(session.runCode("1").text()).isEqualTo("1");
    assertThat(recorded).filteredOn(AuditEvent.Type.CODE_ENDED::equals).hasSize(2);
  }

  @Test
  void whatACommandInstallsBetweenCellsIsFoundThoughItWasMissingBefore() {
    String folder =
        session
            .runCode("import importlib.metadata, site; print(site.getusersitepackages(), end='')")
            .stdout();
    assertThat(session.runCode("import late").succeeded()).isFalse();
    session.files().write(folder + "/late.py", "name = 'late'");
    session.files().write(folder + "/late-7.dist-info/METADATA", "Name: late\nVersion: 7\n");
    session.files().write(folder + "/linked.pth", "/workspace/src");
    session.files().write("src/linked.py", "name = 'linked'");

    assertThat(session.runCode("importlib.metadata.version('late')").text()).isEqualTo("'7'");
    CodeResult imported = session.runCode("import late, linked; late.name, linked.name");
    assertThat(imported.text()).as("%s", imported).isEqualTo("('late', 'linked')");
  }

  @Test
  void theFirstImportAsksAFinderThatAnEditableInstallBrings() {
    String folder =
        session.runCode("import site; print(site.getusersitepackages(), end='')").stdout();
    String finder =
        """
        import sys
        from importlib.util import spec_from_file_location
        class Finder:
            def find_spec(name, path=None, target=None):
                if name == "edited":
                    return spec_from_file_location(name, "/workspace/src/edited.py")
        sys.meta_path.insert(0, Finder)
        """;
    session.files().write(folder + "/edited_finder.py", finder);
    session.files().write(folder + "/edited.pth", "import edited_finder");
    session.files().write("src/edited.py", "name = 'edited'");

    CodeResult imported = session.runCode("import edited; edited.name");
    assertThat(imported.text()).as("%s", imported).isEqualTo("'edited'");
  }

  @Test
  void ofTheKernelsThreadsOnlyGosMonitorWakesLate() {
    long kernel = kernel().pid();
    File threads = new File("/proc/" + kernel + "/task");
    // The second round makes gVisor start more threads.
    for (String work : List.of("true", "for n in {1..12}; do seq 300000 | wc -l & done; wait")) {
      assertThat(session.exec(work).succeeded()).isTrue();
      await()
          .untilAsserted(
              () -> {
                // A frozen sandbox is left as it is.
                session.exec("true");
                String sysmon = threads.list()[1];
                assertThat(threads.list())
                    .allSatisfy(
                        thread ->
                            assertThat(timerSlack(thread))
                                .isEqualTo(thread.equals(sysmon) ? "1000000" : "50000"));
              });
    }
  }

  @Test
  void theKernelStartsWithRoomForManyDescriptorsAndTheWorkloadInheritsNone() {
    String status = Site.read("/proc/" + kernel().pid() + "/status");
    assertThat(Integer.parseInt(status.split("FDSize:")[1].lines().findFirst().get().strip()))
        .isGreaterThanOrEqualTo(1024);
    assertThat(session.exec("ls /proc/$$/fd; true").stdout().lines())
        .containsExactlyInAnyOrder("0", "1", "2");
  }

  private ProcessHandle kernel() {
    return site.runtimes().stream()
        .filter(p -> Site.read("/proc/" + p.pid() + "/cmdline").startsWith("runsc-sandbox"))
        .filter(p -> new File("/proc/" + p.pid() + "/task").list().length > 3)
        .findFirst()
        .orElseThrow();
  }

  private static String timerSlack(String thread) {
    return Site.read("/proc/" + thread + "/timerslack_ns").strip();
  }
}
