package dev.cordon.sandbox.tools;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowableOfType;

import dev.cordon.sandbox.FileInfo;
import dev.cordon.sandbox.SandboxException;
import dev.cordon.sandbox.SandboxProvider;
import dev.cordon.sandbox.SandboxSession;
import dev.cordon.sandbox.conformance.internal.Availability;
import dev.cordon.sandbox.core.Sandboxes;
import dev.cordon.sandbox.gvisor.Gvisor;
import dev.cordon.sandbox.internal.FileTree;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.atomic.AtomicReference;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

@Tag("gvisor")
class CodingOnGvisorTest extends CodingContract {
  @Override
  SandboxProvider provider() {
    Availability.require(Sandboxes.builder(Gvisor.local()).build());
    return Sandboxes.builder(Gvisor.local()).build();
  }

  private List<String> made(String tool, String key, String text) {
    ToolResult result = call(tool, key, text);
    assertThat(result.isError()).as(result.text()).isFalse();
    result.files().forEach(file -> assertThat(result.text()).contains(file.path()));
    return result.files().stream().map(file -> file.path().substring(home.length() + 1)).toList();
  }

  @ParameterizedTest
  @ValueSource(ints = {1, 700})
  void eachCallListsTheFilesThatItMadeInASmallAndInAWatchedWorkspace(int size) {
    ok("run_command", "command", "mkdir -p many/deep; cd many; touch $(seq " + size + ")");
    assertThat(made("run_command", "command", "cat many/1")).isEmpty();
    assertThat(made("run_command", "command", "mkdir -p a/b .c; touch a/b/x .c/y; echo >>many/1"))
        .containsExactly("a/b/x", "many/1");
    assertThat(
            made("run_command", "command", "mv a many/deep/z; touch many/deep/z/b/w gone; rm gone"))
        .containsExactly("many/deep/z/b/w");
    String open = "log = open('" + home + "/many/deep/z/b/log', 'w', buffering=1)";
    assertThat(made("run_code", "code", open)).containsExactly("many/deep/z/b/log");
    assertThat(made("run_code", "code", "print(1, file=log)")).containsExactly("many/deep/z/b/log");
    assertThat(made("run_code", "code", "log.close()")).isEmpty();
  }

  @Test
  void aPatternThatWouldNeverFinishIsStoppedAndTheSessionLivesOn() {
    files.write("a", "aab\n");
    files.write("b", "a".repeat(60) + "\n");
    FileTree.Query query =
        new FileTree.Query("(a+)+b", false, false, 0, 0, 9, Duration.ofMillis(1500));
    assertThat(files.tree.search(home, List.of(home + "/b"), query).late()).isTrue();
    assertThat(ok("search_files", "pattern", "(a+)+b", "path", "a")).isEqualTo("a:1:aab");
  }

  @Test
  void aProcessIsTalkedToAndItsCrashIsRead() {
    String echo =
        "while read line; do echo \"got $line\" | tee -a log; done; echo broken >&2; exit 3";
    ok("start_process", "command", echo, "name", "echo", "wait_seconds", 0);
    ok("write_file", "path", "other", "content", "");
    ToolResult reply =
        call("write_process", "name", "echo", "text", "one\ntwo\n", "wait_for", "got two");
    assertThat(reply.text()).startsWith("got one\ngot two\n").endsWith("is running.");
    assertThat(reply.files()).map(FileInfo::name).containsExactly("log");
    assertThat(error("write_process", "name", "echo", "close_input", true, "wait_seconds", 60))
        .startsWith("broken\n")
        .contains("code 3");
    assertThat(error("write_process", "name", "echo", "text", "x")).contains("has ended");
    assertThat(ok("list_processes")).contains("echo has ended");
  }

  @Test
  void aFloodKeepsItsEndAndSaysHowToGoOn() {
    assertThat(
            ok(
                "start_process",
                "command",
                "seq 300000; echo end; cat",
                "name",
                "flood",
                "wait_for",
                "end"))
        .contains("characters were dropped", "Call read_process again");
    assertThat(ok("read_process", "name", "flood", "latest", true)).contains("300000\nend\n");
    ok("stop_process", "name", "flood");
  }

  @Test
  void stoppingReachesAChildThatIgnoresTheSignal() {
    String stubborn =
        "setsid bash -c 'trap \"\" TERM; echo $$ >pid; echo up; exec sleep 300' & wait";
    ok("start_process", "command", stubborn, "name", "tree", "wait_for", "up");
    ok("run_command", "command", "kill -0 $(cat pid)");
    assertThat(ok("stop_process", "name", "tree")).contains("has ended");
    ok("run_command", "command", "while kill -0 $(cat pid); do sleep 0.02; done");
  }

  @Test
  void cancellingAReadLeavesTheProcessRunning() throws InterruptedException {
    ok("start_process", "command", "cat", "name", "cat", "wait_seconds", 0);
    AtomicReference<SandboxException> thrown = new AtomicReference<>();
    Thread reader =
        new Thread(
            () ->
                thrown.set(
                    catchThrowableOfType(
                        SandboxException.class,
                        () -> call("read_process", "name", "cat", "wait_seconds", 60))));
    reader.start();
    while (reader.isAlive() && reader.getState() != Thread.State.TIMED_WAITING) {
      Thread.onSpinWait();
    }
    reader.interrupt();
    reader.join();
    assertThat(thrown.get().code()).isEqualTo(SandboxException.Code.INTERRUPTED);
    assertThat(ok("write_process", "name", "cat", "text", "here\n", "wait_for", "here"))
        .startsWith("here");
    ok("stop_process", "name", "cat");
  }

  @Test
  void gitAppliesTheDiffBothWays() {
    ok(
        "run_command",
        "command",
        """
        set -e; mkdir old; cd old; mkdir folder
        seq 400 >text; seq 9000 >rewritten; printf 'a\\r\\nb' >crlf; printf 'caf\\351\\n' >latin
        head -c 70001 /dev/urandom >binary; cp binary gone.bin; ln -s text link; ln -s text unlinked
        for name in gone mode emptied 'a b' file folder/f; do echo x >"$name"; done; touch empty filled
        cp -a . ../new
        """);
    SandboxSession session = tools.session(CHAT);
    try (WorkspaceMark mark = WorkspaceMark.of(session, home + "/new")) {
      ok(
          "run_command",
          "command",
          """
          set -e; cd new
          sed -i -e 1d -e '5s/$/x/' -e 12d -e '20a new' -e '/77/d' -e '$a end' text; seq 2 2 18000 >rewritten
          printf '\\r\\nc' >>crlf; printf '\\352' >>latin; head -c 5000000 /dev/zero >>binary
          rm -r gone gone.bin empty unlinked file folder; ln -sfn crlf link; chmod +x mode; : >emptied
          mkdir file; for name in 'a b' 'q"\\' $'tab\\tnew\\nline' é $'\\377' ' x ' -- filled unlinked file/f folder
          do echo y >>"./$name"; done; touch 'new empty'; ln -s /etc/passwd outside
          """);
      files.tree.write(home + "/patch", mark.diff(session));
    }
    String list = "list() (cd $1; find . -printf '%p %y %m %l\\n' | sort); ";
    String same = "diff -r --no-dereference old $1 && diff <(list old) <(list $1)";
    ok(
        "run_command",
        "command",
        list
            + "same() { "
            + same
            + "; }; cp -a old first; git -C old apply ../patch && same new && git -C old apply -R"
            + " --exclude=unlinked ../patch && rm old/unlinked first/unlinked && same first");
  }
}
