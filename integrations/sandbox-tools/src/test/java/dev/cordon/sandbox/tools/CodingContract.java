package dev.cordon.sandbox.tools;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.cordon.sandbox.FileInfo;
import dev.cordon.sandbox.Limits;
import dev.cordon.sandbox.SandboxProvider;
import dev.cordon.sandbox.SandboxSession;
import dev.cordon.sandbox.SandboxSpec;
import dev.cordon.sandbox.internal.FileTree;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.function.Function;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** What the coding tools do with files, in the testkit and in a real sandbox alike. */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
abstract class CodingContract {
  static final Conversation CHAT = Conversation.of("chat");
  static final SandboxSpec SPEC =
      SandboxSpec.builder().agent("coder").limits(Limits.builder().disk(64 << 20).build()).build();

  SandboxProvider provider;
  SandboxTools tools;
  WorkloadView files;
  String home;
  private int tests;

  /** Files in the test's own folder, with a character for each byte. */
  final class WorkloadView {
    final FileTree tree = FileTree.of(tools.session(CHAT).files());

    void write(String name, String bytes) {
      tree.write(home + "/" + name, bytes.getBytes(ISO_8859_1));
    }

    String read(String name) {
      return new String(tree.read(home + "/" + name), ISO_8859_1);
    }

    void chmod(String name, int mode) {
      tree.setMode(home + "/" + name, mode, null);
    }

    FileInfo stat(String name) {
      return tree.stat(home + "/" + name);
    }
  }

  abstract SandboxProvider provider();

  @BeforeAll
  final void open() {
    provider = provider();
    tools = SandboxTools.builder(provider, SPEC).toolset(Toolset.CODING).build();
  }

  @BeforeEach
  final void enterAFreshFolder() {
    home = "/workspace/t" + ++tests;
    files = new WorkloadView();
    files.tree.createFolder(home);
    ok("change_directory", "path", home);
  }

  @AfterEach
  final void clear() {
    tools.session(CHAT).files().delete(home);
  }

  @AfterAll
  final void close() {
    if (tools != null) {
      tools.close();
      provider.close();
    }
  }

  ToolResult call(String tool, Object... keysAndValues) {
    Map<String, Object> arguments = new HashMap<>();
    for (int i = 0; i < keysAndValues.length; i += 2) {
      arguments.put((String) keysAndValues[i], keysAndValues[i + 1]);
    }
    return tools.call(CHAT, tool, arguments);
  }

  String ok(String tool, Object... keysAndValues) {
    ToolResult result = call(tool, keysAndValues);
    assertThat(result.isError()).as(result.text()).isFalse();
    return result.text();
  }

  String error(String tool, Object... keysAndValues) {
    ToolResult result = call(tool, keysAndValues);
    assertThat(result.isError()).as(result.text()).isTrue();
    return result.text();
  }

  void link(String name, String target, Path scratch) throws IOException {
    Path folder = Files.createTempDirectory(scratch, "link");
    Files.createSymbolicLink(folder.resolve(name), Path.of(target));
    files.tree.upload(folder, home);
  }

  private static String bytes(String shorthand) {
    return spelled(shorthand).replace("B", "\u00ef\u00bb\u00bf").replace('?', '\u00e9');
  }

  private static String spelled(String shorthand) {
    return shorthand.replace('R', '\r').replace('N', '\n');
  }

  private static String typed(String shorthand) {
    return spelled(shorthand).replace('?', '\ufffd');
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          # R is a return, N a new line, B a BOM and ? a byte that is not UTF-8.
          aNbNcN      | b       | x        | aNxNcN
          aRNbRNcRN   | aNb     | aNxNb    | aRNxRNbRNcRN
          aRNbRNcRN   | b       | xNy      | aRNxRNyRNcRN
          aRNbRNcRN   | aRNbRN  | xRN      | xRNcRN
          aRNbRNcRN   | bR      | xR       | aRNxRNcRN
          aRNbRN      | Nb      | ''       | aRN
          aRNbNcRNdN  | aNbNcNd | aNxNcNy  | aRNxNcRNyN
          aNbRNcNdRN  | aNbNcN  | bNcN     | bRNcNdRN
          BaRNb       | aNb     | xNbNy    | BxRNbRNy
          aNb         | bN      | xN       | aNx
          c?f=1Nd?N   | =1      | =2       | c?f=2Nd?N
          c?f=1Nd?N   | c?f=1   | c?f=2    | c?f=2Nd?N
          aRNbRN      | aRN     | aN       | aNbRN
          aRbRc       | b       | x        | aRxRc
          """)
  void anEditChangesNoOtherByte(String before, String oldText, String newText, String after) {
    files.write("f", bytes(before));
    ok("edit_file", "path", "f", "old_text", typed(oldText), "new_text", typed(newText));
    assertThat(files.read("f")).isEqualTo(bytes(after));
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          aNbNcN     | @@ -1,3 +1,3 @@N aN-bN+xN cN            | aNxNcN
          aNbNcN     | @@ -40,9 +40,1 @@N aN-bN+xN c           | aNxNcN
          aNbNcN     | @@ -1,1 +1,1 @@N-aN+xN bN-cN+yN         | xNbNyN
          aNbNcN     | @@N-cN+yN@@ ... @@N-aN+xN               | xNbNyN
          aNNcN      | @@ -1,3 +1,3 @@NaNN-cN+xNNThat is all.  | aNNxN
          a  NbN     | @@ -1,2 +1,2 @@N aN-bN+xN               | a  NxN
          aNbR       | @@ -1 +1 @@N-aN+xN                      | xNbR
          aNbN       | @@ -1,0 +2 @@N+xN                       | aNxNbN
          aNxNaNxN   | @@ -3,2 +3,2 @@N aN-xN+yN               | aNxNaNyN
          fNxNgNxN   | @@ gN-xN+yN                             | fNxNgNyN
          fNxNgNxN   | @@ g @@N-xN+yN                          | fNxNgNyN
          fNxNgNxN   | @@ ... @@ gN-xN+yN                      | fNxNgNyN
          aN         | @@N-aN+xN--- /dev/nullN+++ nN@@ -0,0 +1 @@N+nNDone. | xN
          aN-- bNcN  | @@ -1,3 +1,3 @@N aN--- bN+++ xN cN      | aN++ xNcN
          aRNbRNcRN  | @@ -1,2 +1,3 @@N aN+xN bN               | aRNxRNbRNcRN
          aRNbRN     | @@ -1,2 +1,2 @@N aRN-bRN+xRN            | aRNxRN
          aRNbRN     | @@ -1,2 +1,2 @@N-aRN-bRN+aN+bN          | aNbN
          aNbN       | @@ -1,2 +1,2 @@RN aRN-bRN+xRN           | aNxN
          aRNbNcRN   | @@ -1,3 +1,3 @@N aN-bN+xN cN            | aRNxNcRN
          Bc?fRNb    | @@ -1,2 +1,3 @@N c?fN bN+xN             | Bc?fRNbRNx
          aNb        | @@ -2 +2 @@N-bN\\ Xo newlineN+xN        | aNxN
          aNbN       | @@ -2 +2 @@N-bN+xN\\ Xo newlineN        | aNx
          aNbN       | @@ -2 +2 @@N-bN+xN-- N2.39.5N           | aNxN
          aNbN       | @@ -2 +2 @@N-bN+xN\\ Xo newlineN-- N2.39.5N | aNx
          """)
  void aPatchAppliesAsAModelMeantItAndChangesNoOtherByte(
      String before, String hunks, String after) {
    files.write("f", bytes(before));
    ok("apply_patch", "patch", "--- a/f\n+++ b/f\n" + typed(hunks));
    assertThat(files.read("f")).isEqualTo(bytes(after));
  }

  @Test
  void editsAndPatchesKeepTheModeAndGoThroughLinks(@TempDir Path scratch) throws IOException {
    files.write("real/run.sh", "a\nb\n");
    files.chmod("real/run.sh", 0750);
    link("run", "real/run.sh", scratch);
    assertThat(call("edit_file", "path", "run", "old_text", "a", "new_text", "x").files())
        .map(FileInfo::path)
        .containsExactly(home + "/run");
    ok(
        "apply_patch",
        "patch",
        "--- run\n+++ run\n@@\n-b\n+y\n--- real/run.sh\n+++ real/run.sh\n@@\n y\n+z\n");
    assertThat(files.read("real/run.sh")).isEqualTo("x\ny\nz\n");
    assertThat(files.stat("real/run.sh").mode()).isEqualTo(0750);
    assertThat(files.stat("run").type()).isEqualTo(FileInfo.Type.LINK);
  }

  @Test
  void anEditThatCannotBePlacedSaysHowToMendIt() {
    String source = "def total(items):\n\tsum = 0\n\treturn sum\n\ndef other():\n\treturn sum\n";
    files.write("f", source);
    Function<String, String> miss =
        text -> error("edit_file", "path", "f", "old_text", text, "new_text", "x");
    assertThat(miss.apply("return sum")).contains("2 times", "3\t\treturn sum", "6\t\treturn sum");
    assertThat(miss.apply("    sum = 0\n    return sum")).contains("white space", "2\t\tsum = 0");
    assertThat(miss.apply("def total(items):\n\tsum = 1")).contains("differs at line 2");
    assertThat(miss.apply("def total(item)")).contains("1\tdef total(items):");
    assertThat(miss.apply("2\t\tsum = 0")).contains("line numbers");
    assertThat(miss.apply("zebra")).contains("Nothing like it");
    assertThat(files.read("f")).isEqualTo(source);
    assertThat(
            ok("edit_file", "path", "f", "old_text", "sum", "new_text", "n", "replace_all", "true"))
        .contains("3 places");
    assertThat(files.read("f")).isEqualTo(source.replace("sum", "n"));
  }

  @Test
  void editsThatArriveTogetherAllLand() {
    Function<String, String> all =
        word ->
            IntStream.range(0, 16).mapToObj(n -> word + n + ";\n").collect(Collectors.joining());
    files.write("f", all.apply("old"));
    ExecutorService threads = Executors.newFixedThreadPool(16);
    IntStream.range(0, 16)
        .mapToObj(
            n ->
                CompletableFuture.supplyAsync(
                    () ->
                        n % 2 == 0
                            ? ok(
                                "edit_file",
                                "path",
                                "f",
                                "old_text",
                                "old" + n + ";",
                                "new_text",
                                "new" + n + ";")
                            : ok(
                                "apply_patch",
                                "patch",
                                "--- f\n+++ f\n@@\n-old%d;\n+new%d;".formatted(n, n)),
                    threads))
        .toList()
        .forEach(CompletableFuture::join);
    threads.shutdown();
    assertThat(files.read("f")).isEqualTo(all.apply("new"));
  }

  @Test
  void aGitPatchCreatesDeletesRenamesAndSetsModes() {
    List.of("gone", "old name", "tool", "moved").forEach(name -> files.write(name, "a\nb\n"));
    ToolResult result =
        call(
            "apply_patch",
            "patch",
            """
            Here is the change:
            ```diff
            diff --git a/gone b/gone
            deleted file mode 100644
            --- a/gone
            +++ /dev/null
            @@ -1,2 +0,0 @@
            -a
            -b
            diff --git a/old name b/new name
            similarity index 50%
            rename from old name
            rename to new name
            --- a/old name\t
            +++ b/new name\t
            @@ -1,2 +1,2 @@
             a
            -b
            +c
            diff --git a/tool b/tool
            old mode 100644
            new mode 100755
            diff --git a/moved b/deep/moved
            rename from moved
            rename to deep/moved
            diff --git a/empty b/empty
            new file mode 100644
            index 0000000..e69de29
            diff --git "a/caf\\303\\251" "b/caf\\303\\251"
            new file mode 100755
            --- /dev/null
            +++ "b/caf\\303\\251"
            @@ -0,0 +1,7 @@
            +new
            ```
            """);
    assertThat(result.files())
        .as(result.text())
        .map(file -> "%s %o %d".formatted(file.name(), file.mode(), file.size()))
        .containsExactly(
            "new name 644 4", "tool 755 4", "moved 644 4", "empty 644 0", "café 755 4");
    assertThat(ok("find_files", "glob", "*")).isEqualTo("café\ndeep/moved\nempty\nnew name\ntool");
    assertThat(files.read("new name")).isEqualTo("a\nc\n");
  }

  @Test
  void theBeginPatchFormApplies() {
    files.write("a.py", "def f():\n  return 1\ndef g():\n  return 1\n");
    files.write("gone", "x");
    ok(
        "apply_patch",
        "patch",
        """
        *** Begin Patch
        *** Add File: b/new.txt
        +hello
        *** Update File: a.py
        *** Move to: c.py
        @@ def g():
        -  return 1
        +  return 2
        *** Delete File: gone
        *** End Patch
        """);
    assertThat(ok("find_files", "glob", "**")).isEqualTo("b/new.txt\nc.py");
    assertThat(files.read("c.py")).isEqualTo("def f():\n  return 1\ndef g():\n  return 2\n");
    assertThat(files.read("b/new.txt")).isEqualTo("hello\n");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          --- a/gN+++ b/gN@@N first lineN-secondN+x   | first differs at line 2
          --- a/gN+++ b/gN@@N-twinN+x                 | at lines [2, 3]
          --- a/absentN+++ b/absentN@@N-aN+x          | There is no file
          --- /dev/nullN+++ b/gN@@N+x                 | exists already
          --- a/gN+++ /dev/nullN@@N-first line        | does not remove
          --- /dev/nullN+++ /usr/xN@@N+x              | Cannot write "/usr/x"
          diff --git a/g b/gNGIT binary patchN        | binary
          --- gN+++ gN@@N-first lineN+xN```N-twinN+y  | "-twin", is in no hunk
          *** Add File: iNN+import os                 | "+import os", is in no hunk
          *** Add File: iNimport osN*** End Patch     | "import os", is in no hunk
          --- /dev/nullN+++ iN@@ -0,0 +1,2 @@N+aNb    | "b", is in no hunk
          *** Add File: iNdeleted file mode 100644    | names no file
          """)
  void aPatchThatFailsAnywhereChangesNothing(String rest, String why) {
    files.write("f", "a\n");
    files.write("g", "first line\ntwin\ntwin\n");
    String good =
        "--- a/f\n"
            + "+++ b/f\n"
            + "@@ -1 +1 @@\n"
            + "-a\n"
            + "+b\n"
            + "--- /dev/null\n"
            + "+++ b/new/deep/h\n"
            + "@@ -0,0 +1 @@\n"
            + "+h\n";
    assertThat(error("apply_patch", "patch", good + spelled(rest))).contains(why);
    assertThat(ok("list_files")).isEqualTo("f (2 bytes)\ng (21 bytes)");
    assertThat(files.read("f")).isEqualTo("a\n");
  }

  @Test
  void aFullDiskLosesNothing() {
    String large = "a\n" + "-".repeat(6 << 20) + "\n";
    files.write("small", "a\n");
    files.write("large", large);
    files.tree.write(home + "/filler", new byte[54 << 20]);
    assertThat(
            error(
                "apply_patch",
                "patch",
                "--- small\n+++ small\n@@\n-a\n+b\n--- large\n+++ large\n@@\n-a\n+b"))
        .contains("No file was changed", "No space left", "/large");
    assertThat(error("edit_file", "path", "large", "old_text", "a", "new_text", "b"))
        .contains("No space left");
    assertThat(files.read("small")).isEqualTo("a\n");
    assertThat(files.read("large").equals(large)).isTrue();
    assertThat(ok("list_files").lines()).hasSize(3);
  }

  @Test
  void aSearchSkipsWhatADeveloperExpects(@TempDir Path scratch) throws IOException {
    files.write(".gitignore", "\u00ef\u00bb\u00bfbuild/\r\n*.log\r\n!keep.log\r\n/top\r\n# a.py");
    files.write("src/.gitignore", "gen/**\n");
    List.of(
            "a.py",
            ".git/config",
            ".github/ci",
            "build/x",
            "x.log",
            "keep.log",
            "top",
            "src/top",
            "src/b.log",
            "src/gen/y")
        .forEach(name -> files.write(name, "one\r\nNeedle(2)\r\nthree"));
    files.write("binary", "\0\nNeedle(2)");
    link("loop", ".", scratch);
    assertThat(ok("search_files", "pattern", "e\\(\\d\\)$").lines())
        .containsExactly(
            ".github/ci:2:Needle(2)",
            "a.py:2:Needle(2)",
            "keep.log:2:Needle(2)",
            "src/top:2:Needle(2)");
    assertThat(ok("search_files", "pattern", "Needle", "path", "src"))
        .isEqualTo("src/top:2:Needle(2)");
    assertThat(ok("search_files", "pattern", "Needle", "path", "x.log"))
        .isEqualTo("x.log:2:Needle(2)");
    assertThat(ok("search_files", "pattern", "Needle", "include_ignored", true).lines()).hasSize(9);
    assertThat(
            ok(
                "search_files",
                "pattern",
                "needle(",
                "literal",
                true,
                "ignore_case",
                true,
                "glob",
                "*.py",
                "context",
                1))
        .isEqualTo("a.py-1-one\na.py:2:Needle(2)\na.py-3-three");
    assertThat(ok("search_files", "pattern", "needle")).startsWith("Nothing matches");
    assertThat(error("search_files", "pattern", "needle(")).contains("not valid");
    assertThat(error("search_files", "pattern", "a", "path", "absent")).contains(home + "/absent");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          *.py            | a.py src/b.py src/x/c.py
          **/*.py         | a.py src/b.py src/x/c.py
          ./*.py          | a.py
          src/*.py        | src/b.py
          src/**/*.{py,c} | src/b.py src/d.c src/x/c.py
          src/x/          | src/x/c.py
          [!a-b].??       | src/x/c.py
          */x/**          | src/x/c.py
          """)
  void globsMeanWhatTheyDoInGit(String glob, String found) {
    List.of("a.py", "src/b.py", "src/x/c.py", "src/d.c").forEach(name -> files.write(name, ""));
    assertThat(ok("find_files", "glob", glob)).isEqualTo(found.replace(' ', '\n'));
  }

  @Test
  void aGlobOrAnIgnoreRuleThatWouldBacktrackReturns() {
    files.write(".gitignore", "*a".repeat(60) + "b\n");
    files.write("a".repeat(250), "");
    assertThat(ok("find_files", "glob", "*a".repeat(60) + "b")).startsWith("Nothing matches");
    assertThat(ok("find_files", "glob", "*a".repeat(60))).isEqualTo("a".repeat(250));
    assertThat(error("find_files", "glob", "{a,b}".repeat(40))).contains("64 alternatives");
    assertThat(error("find_files", "glob", "!*.md")).contains("cannot leave files out");
  }

  /** Follows each cut result's own advice to the end. */
  private List<String> everyPage(String tool, String key, int first, Object... arguments) {
    List<String> lines = new ArrayList<>();
    for (Object next = first; next != null; ) {
      String text = ok(tool, Stream.concat(Stream.of(arguments), Stream.of(key, next)).toArray());
      assertThat(text.getBytes(UTF_8).length).isLessThanOrEqualTo(12_000);
      text.lines().filter(line -> !line.startsWith("[notice]")).forEach(lines::add);
      Matcher advice = Pattern.compile(key + "=(\\d+)").matcher(text);
      next = advice.find() ? advice.group(1) : null;
    }
    return lines;
  }

  @Test
  void goingOnAfterEachCutMissesNothingAndRepeatsNothing() {
    List<String> lines = IntStream.rangeClosed(1, 1800).mapToObj(n -> "line number " + n).toList();
    files.write("f", String.join("\n", lines));
    List<String> names = IntStream.range(100, 200).mapToObj(n -> n + "x".repeat(200)).toList();
    names.forEach(name -> files.write(name, ""));
    assertThat(everyPage("read_file", "start_line", 1, "path", "f", "line_numbers", false))
        .isEqualTo(lines);
    assertThat(everyPage("read_file", "start_line", 1, "path", "f"))
        .isEqualTo(lines.stream().map(line -> line.substring(12) + "\t" + line).toList());
    assertThat(everyPage("search_files", "offset", 0, "pattern", "number"))
        .isEqualTo(lines.stream().map(line -> "f:" + line.substring(12) + ":" + line).toList());
    assertThat(everyPage("find_files", "offset", 0, "glob", "*x")).isEqualTo(names);
    assertThat(ok("list_files")).contains("of 101 entries", "tail -n +");
  }

  @Test
  void numberedLinesAreThoseThatAnEditMatches() {
    files.write("f", bytes("BaRNc?fRNlast"));
    assertThat(ok("read_file", "path", "f")).isEqualTo(typed("1\taN2\tc?fN3\tlast"));
    assertThat(ok("read_file", "path", "f", "start_line", 2, "line_count", 1))
        .isEqualTo(typed("2\tc?fN"));
    assertThat(ok("read_file", "path", "f", "start_line", 4)).contains("it has 3");
  }

  @Test
  void aVeryLongLineIsShownInPart() {
    files.write("f", "x".repeat(50_000) + "needle" + "y".repeat(50_000) + "\nnext\n");
    assertThat(ok("search_files", "pattern", "needle")).matches("f:1:\\[...]x+needley+\\[...]");
    assertThat(ok("read_file", "path", "f")).contains("Line 1 of 2 is too long", "start_line=2");
  }

  @Test
  void theWorkingDirectoryLastsAndMustBeAFolder() {
    ok("write_file", "path", "a/b/f", "content", "1");
    assertThat(ok("change_directory", "path", "a/b/..")).contains(home + "/a\"");
    assertThat(error("change_directory", "path", "b/f")).contains("not a folder");
    assertThat(error("change_directory", "path", "absent")).contains("No such file");
    assertThat(ok("read_file", "path", "b/f")).isEqualTo("1\t1");
  }

  @Test
  void aDiffHasWhatChangedSinceTheMarkAndNothingIgnored() {
    files.write(".gitignore", "*.log\n");
    files.write("f", "a\nb\n");
    files.write("kept/g", "same\n");
    SandboxSession session = tools.session(CHAT);
    try (WorkspaceMark mark = WorkspaceMark.of(session, home);
        WorkspaceMark all = WorkspaceMark.includingIgnored(session, home)) {
      files.write("x.log", "noise\n");
      files.write(".git/HEAD", "noise\n");
      assertThat(mark.diff(session)).isEmpty();
      assertThat(all.diff(session))
          .contains("+++ b/x.log\n@@ -0,0 +1,1 @@\n+noise\n")
          .doesNotContain("HEAD");
      files.write("f", "a\nc\n");
      assertThat(mark.diff(session))
          .isEqualTo(
              "diff --git a/f b/f\n"
                  + "index"
                  + " 422c2b7ab3b3c668038da977e4e93a5fc623169c..0f7bc766052a5a0ee28a393d51d2370f96d8ceb8"
                  + " 100644\n"
                  + "--- a/f\n"
                  + "+++ b/f\n"
                  + "@@ -1,2 +1,2 @@\n"
                  + " a\n"
                  + "-b\n"
                  + "+c\n");
      files.write(".gitignore", "*.log\nkept\n");
      files.write("kept/new", "noise\n");
      assertThat(mark.diff(session)).contains("+kept").doesNotContain("kept/");
    }
  }
}
