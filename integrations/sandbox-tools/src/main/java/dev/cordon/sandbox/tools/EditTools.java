package dev.cordon.sandbox.tools;

import dev.cordon.sandbox.SandboxException;
import dev.cordon.sandbox.SandboxFiles;
import dev.cordon.sandbox.internal.Require;
import dev.cordon.sandbox.internal.Text;
import dev.cordon.sandbox.tools.internal.Changeset;
import dev.cordon.sandbox.tools.internal.Commit;
import dev.cordon.sandbox.tools.internal.FilePatch;
import dev.cordon.sandbox.tools.internal.PatchReader;
import dev.cordon.sandbox.tools.internal.Replacement;
import dev.cordon.sandbox.tools.internal.TextFile;
import java.time.Duration;
import java.util.List;

/** The tools that change a part of a file. */
final class EditTools {
  private static final Duration LONGEST = Duration.ofSeconds(10);

  private EditTools() {}

  static List<Tool> all() {
    return List.of(
        Tool.of(
            "edit_file",
            "Replaces an exact text in a file. The text must be there once, so include enough of"
                + " the lines around it, with their indentation and without line numbers. The"
                + " file's line endings and mode are kept.",
            EditTools::edit,
            BasicTools.path(true),
            Parameter.text("old_text", "The text to replace."),
            Parameter.text("new_text", "What to put in its place."),
            Parameter.flag("replace_all", "Replaces every match.")),
        Tool.of(
            "apply_patch",
            "Applies a unified or Git diff, which may change, create, delete and rename several"
                + " files. Paths are relative to the working directory. Hunks are found by their"
                + " context, so line numbers may be rough. If any part fails, nothing is changed.",
            EditTools::patch,
            Parameter.text(
                "patch",
                "For each file, the lines --- a/PATH and +++ b/PATH, with /dev/null for a file"
                    + " that is new or deleted, and then its @@ hunks.")));
  }

  private static Tool.Action edit(Arguments arguments) {
    String given = Require.path(arguments.required("path"));
    String oldText = arguments.required("old_text");
    String newText = arguments.required("new_text");
    boolean all = arguments.flag("replace_all").orElse(false);
    Require.that(!oldText.isEmpty(), "old_text is empty. To write a whole file, use write_file.");
    Require.that(!oldText.equals(newText), "old_text and new_text are the same.");
    return bench ->
        bench.inTurn(
            () -> {
              SandboxFiles files = bench.session.files();
              String path = bench.path(given);
              TextFile file = TextFile.of(given, TextFile.read(files, path));
              Replacement done = Replacement.of(file, oldText, newText, all);
              files.write(path, done.file().bytes());
              String where = done.count() == 1 ? "at" : "in " + done.count() + " places, from";
              return Report.plain(
                      "Edited %s %s line %d.".formatted(Text.quote(given), where, done.line()))
                  .naming(files, List.of(path));
            });
  }

  private static Tool.Action patch(Arguments arguments) {
    List<FilePatch> patches = PatchReader.read(arguments.required("patch"));
    return bench ->
        bench.inTurn(
            () -> {
              Changeset changes = new Changeset(bench.tree(), bench::path, LONGEST);
              List<String> written;
              try {
                patches.forEach(changes::add);
                written = changes.commit();
              } catch (SandboxException e) {
                throw e.getMessage().startsWith(Commit.TORN)
                    ? e
                    : new SandboxException(e.code(), "No file was changed. " + e.getMessage(), e);
              }
              return Report.page(changes.summary(), shown -> "The rest was applied too.")
                  .naming(bench.tree(), written);
            });
  }
}
