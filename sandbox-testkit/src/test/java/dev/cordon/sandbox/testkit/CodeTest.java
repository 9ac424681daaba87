package dev.cordon.sandbox.testkit;

import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;

import dev.cordon.sandbox.CodeResult;
import dev.cordon.sandbox.CodeResult.Ending;
import dev.cordon.sandbox.FileInfo;
import dev.cordon.sandbox.SandboxException.Code;
import dev.cordon.sandbox.Snippet;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Future;
import java.util.stream.IntStream;
import javax.imageio.ImageIO;
import org.junit.jupiter.api.Test;

class CodeTest extends Fixture {
  @Test
  void givesWhatANotebookWouldShowAndTheFilesThatChanged() throws IOException {
    sandboxes
        .onCode("plot()")
        .stdout("out")
        .chart()
        .value("42")
        .writeFile("b/new.csv", "1")
        .writeFile(".cache/x", "")
        .writeFile("/tmp/x", "");
    FakeSession session = open();
    session.files().write("old.csv", "");
    List<String> heard = new ArrayList<>();
    CodeResult result =
        session.runCode(Snippet.python("```python\nplot()\n```").onStdout(heard::add).build());
    assertThat(List.of(result.ending(), result.stdout(), result.text()))
        .containsExactly(Ending.COMPLETED, "out", "42");
    assertThat(heard).containsExactly("out");
    byte[] png = result.outputs().get(0).bytes("image/png").orElseThrow();
    assertThat(ImageIO.read(new ByteArrayInputStream(png)).getWidth()).isOne();
    assertThat(result.outputs().get(1).text("text/plain")).contains("42");
    assertThat(result.files()).extracting(FileInfo::path).containsExactly("/workspace/b/new.csv");
  }

  @Test
  void anErrorAndATimeoutKeepTheState() {
    sandboxes.onCode("go").raise("KeyError", "'x'").then().hang();
    FakeSession session = open();
    CodeResult failed = session.runCode("go");
    CodeResult late = session.runCode(Snippet.python("go").timeout(ofSeconds(3)).build());
    assertThat(failed.ending()).isEqualTo(Ending.FAILED);
    assertThat(failed.error().orElseThrow().name()).isEqualTo("KeyError");
    assertThat(late.ending()).isEqualTo(Ending.TIMED_OUT);
    assertThat(late.duration()).hasSeconds(3);
    assertThat(List.of(failed, late)).noneMatch(CodeResult::stateLost);
  }

  @Test
  void aCrashIsToldByItsCallAndByTheNextInThatContextOnly() {
    sandboxes.onCode("crash").crash();
    sandboxes.onCode("1");
    FakeSession session = open();
    CodeResult crashed = session.runCode("crash");
    assertThat(crashed.ending()).isEqualTo(Ending.INTERPRETER_DIED);
    assertThat(crashed.stateLost()).isTrue();
    assertThat(session.runCode(Snippet.python("1").context("other").build()).stateLost()).isFalse();
    assertThat(session.runCode("1").explanation()).contains("State was lost");
    assertThat(session.runCode("1").stateLost()).isFalse();
  }

  @Test
  void callsInOneContextTakeTurnsAndOtherContextsDoNotWait() throws Exception {
    sandboxes.onCodeContaining("");
    sandboxes.onCode("first").block(ofSeconds(5));
    FakeSession session = open();
    Future<CodeResult> first = blocked(() -> session.runCode("first"));
    Future<CodeResult> second = blocked(() -> session.runCode("second"));
    session.runCode(Snippet.python("aside").context("other").build());
    session.closeContext(Snippet.DEFAULT_CONTEXT);
    assertThat(first.get().ending()).isEqualTo(Ending.INTERPRETER_DIED);
    assertThat(second.get().stateLost()).isFalse();
    assertThat(session.calls()).extracting(Call::text).containsExactly("first", "aside", "second");
  }

  @Test
  void interpretersAreCappedUntilAContextIsClosed() {
    sandboxes.onCode("1");
    FakeSession session = open();
    IntStream.range(0, 32)
        .forEach(i -> session.runCode(Snippet.python("1").context("c" + i).build()));
    refused(Code.LIMIT_EXCEEDED, () -> session.runCode("1"));
    session.closeContext("c0");
    assertThat(session.runCode("1").succeeded()).isTrue();
  }
}
