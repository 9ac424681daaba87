package dev.cordon.sandbox.testkit;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.cordon.sandbox.Command;
import dev.cordon.sandbox.SandboxException.Code;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class ScriptingTest extends Fixture {
  @Test
  void theNewestMatchingScriptAnswers() {
    sandboxes.onCommandContaining("").stdout("any");
    sandboxes.onCommand("grep 'a b' file").stdout("exact");
    sandboxes
        .onCommandMatching(call -> call.session().identity().user().isPresent())
        .stdout("user");
    FakeSession session = open();
    assertThat(session.exec(Command.argv("grep", "a b", "file").build()).stdout())
        .isEqualTo("exact");
    assertThat(session.exec("grep 'a b' file2").stdout()).isEqualTo("any");
    assertThat(open(spec().user("u")).exec("ls").stdout()).isEqualTo("user");
    assertThat(session.calls()).hasSize(2);
    assertThat(sandboxes.calls()).hasSize(3);
  }

  @Test
  void repliesComeInTurnAndTheLastOneRepeats() {
    sandboxes.onCommand("make").exit(2).then().exit(1).then().stdout("built");
    FakeSession session = open();
    assertThat(Stream.generate(() -> session.exec("make").exitCode()).limit(4))
        .containsExactly(2, 1, 0, 0);
  }

  @Test
  void anAnswerIsWorkedOutFromTheCall() {
    sandboxes
        .onCommand("cat in")
        .answer((call, reply) -> reply.stdout(call.session().file("in")))
        .stdout("!");
    FakeSession session = open();
    session.files().write("in", "text");
    assertThat(session.exec("cat in").stdout()).isEqualTo("text!");
  }

  @Test
  void anUnscriptedCallSaysWhatRanWhatIsScriptedAndWhatToAdd() {
    sandboxes.onCommandContaining("print");
    sandboxes.onCode("1 + 1");
    FakeSession session = open();
    assertThatThrownBy(() -> session.runCode("x = \"a\\b\"\nprint(x)"))
        .isInstanceOf(AssertionError.class)
        .hasMessageContainingAll(
            "this code",
            session.id(),
            "    x = \"a\\b\"\n    print(x)\n",
            "    onCommandContaining(\"print\")\n    onCode(\"1 + 1\")\n",
            "sandboxes.onCode(\"x = \\\"a\\\\b\\\"\\nprint(x)\").stdout(\"...\");");
    assertThat(session.runCode("1 + 1").stateLost()).isFalse();
  }

  @Test
  void verifyFailsForErrorsThatTheCallerCaught() {
    sandboxes.onCommand("cat").answer((call, reply) -> call.session().file("absent"));
    try (FakeSession session = open()) {
      assertThatThrownBy(() -> session.start(command("ls"))).isInstanceOf(AssertionError.class);
      assertThatThrownBy(() -> session.exec("cat")).isInstanceOf(AssertionError.class);
    }
    assertThatThrownBy(sandboxes::verify)
        .hasMessageContainingAll("onCommand(\"ls\")", "/workspace/absent");
  }

  @Test
  void verifyFailsWhileASessionIsOpenAndShowsWhoOpenedIt() {
    FakeSession session = open();
    assertThatThrownBy(sandboxes::verify)
        .hasMessageContainingAll(session.id(), "never closed")
        .cause()
        .hasStackTraceContaining("Fixture.open");
    session.close();
    sandboxes.verify();
  }

  @Test
  void aMistakeInAScriptIsRefusedWhereItIsMade() {
    assertThat(refused(Code.INVALID_ARGUMENT, () -> sandboxes.onCommand("a").chart()))
        .contains("onCode");
    refused(Code.INVALID_ARGUMENT, () -> sandboxes.onCode("a").exit(1));
    refused(Code.INVALID_ARGUMENT, () -> sandboxes.onCommand("a").exit(256));
    refused(Code.INVALID_ARGUMENT, () -> sandboxes.onCommand("a").exit(1).hang());
    for (String request :
        List.of("", "ftp://example.com", "tcp://example.com", "GET a b", "file:x")) {
      refused(Code.INVALID_ARGUMENT, () -> sandboxes.onCommand("a").request(request));
    }
  }
}
