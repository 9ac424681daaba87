package dev.cordon.sandbox.tools;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.cordon.sandbox.FileInfo;
import dev.cordon.sandbox.SandboxFiles;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class ResultsTest extends Fixture {
  @Test
  void codeIsReportedWithItsOutputsAndFiles() {
    sandboxes
        .onCode("plot")
        .stdout("\033[31mred\033[0m\n")
        .stderr("warned")
        .chart()
        .value("42")
        .writeFile("out.csv", "ab");
    ToolResult result = call("run_code", "code", "plot");
    assertThat(result.text())
        .isEqualTo(
            "red\n"
                + "[stderr]\n"
                + "warned\n"
                + "[output]\n"
                + "(image 1 was captured)\n"
                + "42\n"
                + "[files written]\n"
                + "/workspace/out.csv (2 bytes)");
    assertThat(result.isError()).isFalse();
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          # ^ is the escape, R a return, N a new line and B a backspace.
          10%R50%R100%Ndone            | 100%Ndone
          loadingRok                   | okading
          loadingR^[Kok                | ok
          aRNbRN                       | aNb
          -B/B+                        | +
          a 1Nb 1N^[2A^[2Ka 2N^[2Kb 2N | a 2Nb 2
          aNbNc^[2F^[Jx                | x
          one^7 two^8!                 | one!two
          ^[?25l^[38;5;1mred^(B^[m     | red
          ^]8;;http://a.test^\\link^]8;;^\\ | link
          abc^[2Gx^[3Cy                | axc  y
          old^[H^[2J^[3Jnew            | [the screen was cleared]Nnew
          📈Rx                          | x
          """)
  void theModelReadsWhatATerminalWouldShow(String printed, String shown) {
    String raw =
        printed
            .replace('^', '\033')
            .replace('R', '\r')
            .replace('N', '\n')
            .replaceAll("(?<!\\()B", "\b");
    sandboxes.onCommand("go").stdout(raw);
    ToolResult result = call("run_command", "command", "go");
    assertThat(result.text())
        .isEqualTo(shown.replace('N', '\n') + "\n[status] Exited with code 0.");
    assertThat(result.execResult().orElseThrow().stdout()).isEqualTo(raw);
  }

  @ParameterizedTest
  @ValueSource(strings = {"\033[9999Cx\n", "\033[9999Bx", "xxxxxxxx\033[1K", "\033]"})
  void movingTheCursorCannotBlowTheOutputUp(String unit) {
    String raw = unit.repeat(50_000);
    assertThat(Terminal.show(raw)).hasSizeLessThan(10 * raw.length() + 70_000);
  }

  @Test
  void backgroundOutputComesOnceWithTheNextResultOfAnyTool() {
    listing(CHAT);
    sandboxes.sessions().get(0).printInBackground("10%\r99%\nport taken\n");
    assertThat(listing(CHAT))
        .endsWith("[printed in the background, since the last call]\n99%\nport taken");
    assertThat(listing(CHAT)).doesNotContain("background");
  }

  @Test
  void silenceIsPutIntoWords() {
    sandboxes.onCode("x = 1");
    sandboxes.onCommand("false").exit(1);
    assertThat(call("run_code", "code", "x = 1").text())
        .isEqualTo("The code ran, and showed nothing.");
    assertThat(call("run_command", "command", "false"))
        .returns("[status] Exited with code 1.", ToolResult::text)
        .returns(true, ToolResult::isError);
  }

  @Test
  void theModelHearsThatAnInterpreterLostItsState() {
    sandboxes.onCode("go").crash().then().value("1");
    assertThat(call("run_code", "code", "go").text()).contains("died", "State was lost");
    assertThat(call("run_code", "code", "go").text()).contains("State was lost");
    assertThat(call("run_code", "code", "go").text()).isEqualTo("[output]\n1");
  }

  @Test
  void theApplicationGetsEveryResultUncut() {
    Map<Conversation, List<ToolResult>> heard = new HashMap<>();
    use(
        builder()
            .tokenBudget(200)
            .onResult(
                (conversation, result) ->
                    heard.computeIfAbsent(conversation, key -> new ArrayList<>()).add(result)));
    String flood = "x".repeat(50_000);
    sandboxes.onCode("go").stdout(flood).chart();
    ToolResult result = call("run_code", "code", "go");
    ToolResult refusal = call("nothing");
    assertThat(heard).isEqualTo(Map.of(CHAT, List.of(result, refusal)));
    assertThat(result.text()).hasSizeLessThanOrEqualTo(600);
    assertThat(result.fullText()).startsWith(flood);
    assertThat(result.codeResult().orElseThrow().stdout()).isEqualTo(flood);
    assertThat(result.images()).hasSize(1);
  }

  @Test
  void anErrorADenialAndANoticeSurviveAFlood() {
    use(builder().tokenBudget(400));
    tools.session(CHAT).close();
    sandboxes
        .onCode("go")
        .stdout("first" + "o".repeat(90_000) + "last")
        .stderr("e".repeat(90_000))
        .ignoreDenials()
        .request("files.example.com")
        .raise("KeyError", "'region'");
    ToolResult result = call("run_code", "code", "go");
    assertThat(result.text())
        .hasSizeLessThanOrEqualTo(1200)
        .contains(
            "first",
            "last",
            "bytes cut",
            "KeyError: 'region'",
            "processes are gone.",
            result.codeResult().orElseThrow().denials().get(0).message());
  }

  @ParameterizedTest
  @ValueSource(strings = {"é", "数", "📈"})
  void aCutFallsBetweenCharactersAndCountsBytes(String character) {
    sandboxes.onCommand("go").stdout("a" + character.repeat(5000));
    for (int tokens = 200; tokens < 204; tokens++) {
      use(builder().tokenBudget(tokens));
      String text = call("run_command", "command", "go").text();
      assertThat(text)
          .contains(character + "\n[... ", " ...]\n" + character)
          .doesNotContain("\ufffd");
      assertThat(text.getBytes(UTF_8).length).isBetween(3 * tokens - 40, 3 * tokens);
    }
  }

  @Test
  void filesAreWrittenListedAndReadByLine() {
    assertThat(call("write_file", "path", "a/é.txt", "content", "1\n2\n3").text())
        .isEqualTo("Wrote 5 bytes to \"a/é.txt\".");
    assertThat(call("list_files").text()).isEqualTo("a/");
    assertThat(call("list_files", "path", "a").text()).isEqualTo("é.txt (5 bytes)");
    assertThat(call("read_file", "path", "a/é.txt").text()).isEqualTo("1\n2\n3");
    assertThat(call("read_file", "path", "a/é.txt", "start_line", 2, "line_count", 1).text())
        .isEqualTo("2\n");
    assertThat(call("read_file", "path", "a/é.txt", "start_line", 4).text())
        .contains("fewer than 4");
  }

  @Test
  void aPngIsReadAsAnImageAndOtherBinariesAreRefused() {
    sandboxes.onCode("plot").chart();
    byte[] png = call("run_code", "code", "plot").images().get(0);
    SandboxFiles files = tools.session(CHAT).files();
    files.write("chart", png);
    files.write("binary", new byte[9]);
    files.write("huge", new byte[(16 << 20) + 1]);
    assertThat(call("read_file", "path", "chart").images()).containsExactly(png);
    assertThat(call("read_file", "path", "binary").text()).contains("not text");
    assertThat(call("read_file", "path", "huge").text()).contains("over 16 MiB");
  }

  @ParameterizedTest
  @CsvSource({
    "jpeg, ffd8ffe000104a46494600",
    "gif, 4749463839610100010080",
    "webp, 524946461a00000057454250"
  })
  void otherPicturesAreReadToo(String format, String start) {
    byte[] file = HexFormat.of().parseHex(start);
    tools.session(CHAT).files().write("picture", file);
    ToolResult result = call("read_file", "path", "picture");
    assertThat(result.pictures()).map(ToolImage::mimeType).containsExactly("image/" + format);
    assertThat(result.pictures().get(0).bytes()).isEqualTo(file);
    assertThat(result.images()).isEmpty();
  }

  @Test
  void aLongFileIsCutAfterAWholeLineWithWhereToResume() {
    String line = "x".repeat(99) + "\n";
    call("write_file", "path", "long", "content", line.repeat(1800));
    ToolResult result = call("read_file", "path", "long", "start_line", 11);
    assertThat(result.text())
        .isEqualTo(
            line.repeat(118)
                + "[notice] These are lines 11 to 128 of 1800. Go on with start_line=129.");
    assertThat(result.fullText()).isEqualTo(line.repeat(1790));
  }

  @Test
  void aCommandAndAWriteListTheFilesThatTheyMade() {
    sandboxes.onCommand("make").writeFile("book.xlsx", "ab");
    assertThat(call("write_file", "path", "a.csv", "content", "1").files())
        .map(FileInfo::path)
        .containsExactly("/workspace/a.csv");
    assertThat(call("run_command", "command", "make").text())
        .isEqualTo("[files written]\n/workspace/book.xlsx (2 bytes)\n[status] Exited with code 0.");
    assertThat(call("list_files").files()).isEmpty();
  }

  @Test
  void aFileErrorIsAResultThatNamesThePath() {
    assertThat(call("read_file", "path", "absent").text())
        .startsWith("Error: ")
        .contains("/workspace/absent");
    assertThat(call("write_file", "path", "/usr/a", "content", "").isError()).isTrue();
  }
}
