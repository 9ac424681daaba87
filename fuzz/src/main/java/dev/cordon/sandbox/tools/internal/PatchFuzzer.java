package dev.cordon.sandbox.tools.internal;

import static dev.cordon.fuzz.Oracle.same;
import static java.nio.charset.StandardCharsets.UTF_8;

import dev.cordon.sandbox.SandboxException;
import java.util.List;
import java.util.stream.Stream;

/** Takes a file, a form feed and a patch, and applies each of the patch's hunks to the file. */
public final class PatchFuzzer {
  private PatchFuzzer() {}

  public static void fuzzerTestOneInput(byte[] input) {
    String[] parts = new String(input, UTF_8).split("\f", 2);
    try {
      TextFile file = TextFile.of("f", parts[0].getBytes(UTF_8));
      same(file, new PatchedText(file, () -> {}).file(), "no hunk changes no byte");
      for (FilePatch patch : PatchReader.read(parts[parts.length - 1])) {
        PatchedText text = new PatchedText(file, () -> {});
        patch.hunks.forEach(text::apply);
        text.file();
      }
    } catch (SandboxException e) {
      same(SandboxException.Code.INVALID_ARGUMENT, e.code(), "a bad patch is called invalid");
    }
  }

  public static List<byte[]> seeds() {
    return Stream.of(
            "a\r",
            "a\nb\nc\n\f--- a/f\n+++ b/f\n@@ -1,3 +1,3 @@\n a\n-b\n+x\n c\n",
            "\ufeffa\r\nb\f--- f\n+++ f\n@@ -2 +2 @@\n-b\n\\ No newline at end of file\n+x\n",
            "g\n"
                + "x\n"
                + "\f*** Begin Patch\n"
                + "*** Update File: f\n"
                + "*** Move to: h\n"
                + "@@ g\n"
                + "-x\n"
                + "+y\n"
                + "*** End of File\n",
            "\fdiff --git \"a/\\303\" \"b/\\303\"\n"
                + "new file mode 100755\n"
                + "--- /dev/null\n"
                + "+++ \"b/\\303\"\n"
                + "@@ -0,0 +1 @@\n"
                + "+n\n",
            "a\n"
                + "\fdiff --git a/f b/g\n"
                + "rename from f\n"
                + "rename to g\n"
                + "diff --git a/h b/h\n"
                + "deleted file mode 100644\n")
        .map(seed -> seed.getBytes(UTF_8))
        .toList();
  }
}
