package dev.cordon.sandbox.tools.internal;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;

import com.github.difflib.UnifiedDiffUtils;
import com.github.difflib.patch.AbstractDelta;
import dev.cordon.sandbox.internal.RawText;
import dev.cordon.sandbox.internal.Require;
import dev.cordon.sandbox.internal.Text;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.regex.MatchResult;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * Splits a patch into files and hunks, and leaves each hunk's lines to the diff library. It takes
 * unified diffs, Git's headers, and the "*** Begin Patch" form on which some models are trained.
 * Counts are believed only where they add up. The library's own reader of whole patches believes
 * them always, and knows neither a hunk without numbers nor that form.
 */
public final class PatchReader {
  private static final Pattern NUMBERS =
      Pattern.compile("@@ *-(\\d{1,9})(?:,(\\d{1,9}))? +\\+\\d{1,9}(?:,(\\d{1,9}))? *@@");
  private static final Pattern HEADER =
      Pattern.compile(
          "(?s)(diff --git|new file mode|deleted file mode|new mode|rename from|rename to|copy from"
              + "|copy to|GIT binary patch|Binary files"
              + "|\\*\\*\\* (?:(?:Add|Update|Delete) File|Move to):) ?(.*)");
  private static final Pattern ESCAPE = Pattern.compile("\\\\(?:([0-3][0-7]{2})|(.))");
  private static final int MOST_FILES = 1000;
  private static final String NO_FILE =
      "The patch names no file. Start each with the lines \"--- a/PATH\" and \"+++ b/PATH\".";

  private final List<String> lines;
  private final List<FilePatch> files = new ArrayList<>();
  private boolean inGitHeader;
  // Whether nothing has shown yet where the content of a new file ends.
  private boolean inNewFile;
  private int at;

  private PatchReader(String patch) {
    List<String> given = TextFile.lines(TextFile.withoutBom(patch));
    // If its own headers end in CRLF, the whole was saved so, and those say nothing of the files.
    boolean isCrlf =
        given.stream()
            .anyMatch(
                line ->
                    line.matches("(@@|\\*\\*\\* |diff )[^\n]*\r\n")
                        && !line.matches("(?s)@@(?>.*?@@ ).+\r\n"));
    lines =
        given.stream().map(line -> line.replaceFirst(isCrlf ? "\r?\n\\z" : "\n\\z", "")).toList();
  }

  public static List<FilePatch> read(String patch) {
    Require.that(patch.length() <= TextFile.LARGEST, "The patch is over 16 MiB. Send it in parts.");
    return new PatchReader(patch).files();
  }

  private List<FilePatch> files() {
    while (at < lines.size()) {
      String line = lines.get(at);
      Matcher header = HEADER.matcher(line);
      if (namesFile(at)) {
        names(name(line.substring(4)), name(lines.get(at + 1).substring(4)));
        at += 2;
      } else if (header.matches()) {
        at++;
        header(header.group(1), header.group(2).strip());
      } else if (line.startsWith("@@")) {
        hunk();
      } else {
        skip(line);
        continue;
      }
      Require.that(files.size() <= MOST_FILES, "The patch has over 1,000 files. Send it in parts.");
      // A first hunk may come without its "@@".
      boolean named = line.startsWith("--- ") || line.matches("\\*\\*\\* (Add|Update|Move).*");
      if (named && at < lines.size() && lines.get(at).matches("(?s)[-+ ].*") && !namesFile(at)) {
        hunk();
      }
    }
    Require.that(
        !files.isEmpty() && files.stream().allMatch(file -> file.from != null || file.to != null),
        NO_FILE);
    return files;
  }

  /** Passes over prose. To pass over a change would apply a part of the patch, and call it done. */
  private void skip(String line) {
    at++;
    boolean isBorder = line.matches("(?s)(\\*\\*\\* |diff -|```|Index: ).*|---?\\s*");
    inNewFile &= !isBorder;
    boolean isChange = line.startsWith("+") || line.startsWith("-") || inNewFile;
    if (isChange && !isBorder && !line.isBlank() && !files.isEmpty()) {
      throw Require.invalid(
          "Line %d of the patch, %s, is in no hunk, so no file was changed. Start each line of a hunk with a space, + or -, and leave out all other text."
              .formatted(at, Text.quote(line)));
    }
  }

  private String line(int index) {
    return index < lines.size() ? lines.get(index) : "";
  }

  private boolean namesFile(int index) {
    return line(index).startsWith("--- ") && line(index + 1).startsWith("+++ ");
  }

  private FilePatch file() {
    Require.that(!files.isEmpty(), NO_FILE);
    return files.get(files.size() - 1);
  }

  private void names(@Nullable String from, @Nullable String to) {
    Require.that(from != null || to != null, NO_FILE);
    FilePatch named = new FilePatch(from, to);
    boolean isSame =
        inGitHeader
            && (file().moves
                || (from != null && named.from != null && named.from.equals(file().from))
                || (to != null && named.to != null && named.to.equals(file().to))
                || Objects.equals(file().to, ""));
    if (!isSame) {
      files.add(named);
    } else if (!file().moves) {
      file().from = file().from == null ? null : named.from;
      file().to = file().to == null ? null : named.to;
    }
    inGitHeader = false;
    inNewFile = from == null;
  }

  private void header(String kind, String value) {
    inNewFile = kind.contains("Add");
    switch (kind) {
      case "diff --git" -> {
        // Without quotes, only the names' being the same says where the first one ends.
        int middle = value.length() / 2;
        int gap =
            value.startsWith(" ", middle)
                ? middle
                : Math.max(value.indexOf(" b/"), value.indexOf(" \"b/"));
        files.add(
            gap < 0
                ? new FilePatch("", "")
                : new FilePatch(name(value.substring(0, gap)), name(value.substring(gap + 1))));
        inGitHeader = true;
      }
      case "new file mode", "new mode" -> {
        Require.that(
            value.startsWith("100"), "A patch cannot make a link or a submodule. Use a command.");
        file().executable = value.matches("100[1357].*");
        file().from = kind.equals("new mode") ? file().from : null;
      }
      case "deleted file mode" -> file().to = null;
      case "rename from", "copy from" -> file().from = name(value);
      case "rename to", "copy to", "*** Move to:" -> {
        file().to = name(value);
        file().moves = true;
        file().copies = kind.equals("copy to");
      }
      case "GIT binary patch", "Binary files" ->
          Require.that(
              inGitHeader && file().to == null,
              "A patch cannot write a binary file. Use code or a command for that one.");
      default -> {
        FilePatch file = new FilePatch(null, null);
        file.hasGitPrefixes = false;
        file.from = kind.contains("Add") ? null : value;
        file.to = kind.contains("Delete") ? null : value;
        files.add(file);
        inGitHeader = false;
      }
    }
  }

  /** Reads a name as diff or Git writes it. A date may follow a tab. */
  private static @Nullable String name(String written) {
    String name =
        written.replaceFirst("(?s)\t.*| \\d{4}-\\d\\d-\\d\\d \\d\\d:\\d\\d:\\d\\d.*", "").strip();
    if (name.length() > 1 && name.startsWith("\"") && name.endsWith("\"")) {
      String bytes = new String(name.substring(1, name.length() - 1).getBytes(UTF_8), ISO_8859_1);
      String plain =
          ESCAPE.matcher(bytes).replaceAll(escape -> Matcher.quoteReplacement(unescape(escape)));
      return RawText.decode(plain.getBytes(ISO_8859_1));
    }
    return name.matches("([ab]/)?/?dev/null") ? null : name;
  }

  private static String unescape(MatchResult escape) {
    if (escape.group(1) != null) {
      return Character.toString(Integer.parseInt(escape.group(1), 8));
    }
    int control = "abtnvfr".indexOf(escape.group(2));
    return control < 0 ? escape.group(2) : Character.toString(7 + control);
  }

  private void hunk() {
    FilePatch file = file();
    inGitHeader = false;
    Matcher numbers = NUMBERS.matcher(line(at));
    boolean isNumbered = numbers.lookingAt();
    List<String> anchors = new ArrayList<>();
    at += isNumbered ? 1 : 0;
    for (; !isNumbered && line(at).startsWith("@@"); at++) {
      // What follows the last "@@", or else stands between the two.
      String text = line(at).substring(2).strip().replaceFirst("@@$", "");
      anchors.add(text.substring(text.contains("@@") ? text.lastIndexOf("@@") + 2 : 0).strip());
    }
    anchors.removeIf(anchor -> anchor.matches("[\\W\\d]*"));
    int counted = isNumbered ? counted(count(numbers.group(2)), count(numbers.group(3))) : at;
    int end = end(at, counted);
    inNewFile = file.from == null && (counted == at || counted < end);
    List<String> body = new ArrayList<>(List.of("+++", "@@ -1 +1 @@"));
    for (; at < end; at++) {
      String line = lines.get(at);
      if (!line.startsWith("\\ ")) {
        // Models drop the space before a line of context, above all an empty one.
        body.add(
            (line.matches("(?s)[-+ ].*") ? "" : file.from == null ? "+" : " ")
                + line
                + (line(at + 1).startsWith("\\ ") ? "" : "\n"));
      }
    }
    for (AbstractDelta<String> delta : UnifiedDiffUtils.parseUnifiedDiff(body).getDeltas()) {
      List<String> before = delta.getSource().getLines();
      int place =
          isNumbered ? Math.max(0, count(numbers.group(1)) - (before.isEmpty() ? 0 : 1)) : -1;
      boolean atEnd = line(at).startsWith("*** End of File");
      file.hunks.add(new Hunk(place, anchors, atEnd, before, delta.getTarget().getLines()));
    }
  }

  private static int count(@Nullable String digits) {
    return digits == null ? 1 : Integer.parseInt(digits);
  }

  /** Returns where the hunk ends by its counts, or where it starts if they are plainly wrong. */
  private int counted(int before, int after) {
    int oldLeft = before;
    int newLeft = after;
    int end = at;
    for (; end < lines.size() && (oldLeft > 0 || newLeft > 0); end++) {
      String line = lines.get(end);
      if (!line.matches("(?s)|[-+ \\\\].*")) {
        return at;
      }
      oldLeft -= line.startsWith("+") || line.startsWith("\\") ? 0 : 1;
      newLeft -= line.startsWith("-") || line.startsWith("\\") ? 0 : 1;
    }
    // Counts that are one too high take in the next file's names, which its "@@" gives away.
    boolean tookNames = end - at >= 2 && namesFile(end - 2) && line(end).startsWith("@@");
    int marker = line(end).startsWith("\\ ") ? 1 : 0;
    return oldLeft == 0 && newLeft == 0 && !tookNames ? end + marker : at;
  }

  /** Returns where the hunk's last line is followed by a header, or by nothing but prose. */
  private int end(int start, int counted) {
    int end = counted;
    boolean inProse = false;
    for (int next = counted; next < lines.size(); next++) {
      String line = lines.get(next);
      boolean isSignature = next == counted && counted > start && line.equals("-- ");
      if (isSignature
          || line.matches("(?s)(@@|\\*\\*\\* |diff -|```|Index: ).*")
          || (namesFile(next) && line(next + 2).matches("(?s)|(@@|--- |diff |```).*"))
          || (namesFile(next) && line.matches("--- (a/|/dev/null).*"))) {
        break;
      }
      boolean changes = line.startsWith("+") || line.startsWith("-") || line.startsWith("\\ ");
      if (changes || (line.startsWith(" ") && !inProse)) {
        end = next + 1;
      }
      inProse = !changes && (inProse || !(line.isBlank() || line.startsWith(" ")));
    }
    return end;
  }
}
