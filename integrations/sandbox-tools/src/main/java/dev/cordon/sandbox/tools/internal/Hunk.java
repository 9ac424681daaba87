package dev.cordon.sandbox.tools.internal;

import java.util.List;

/**
 * Lines to find and what to put there, with their endings as the patch has them. A last line that
 * has none is the end of a file that has none.
 *
 * @param place how many lines the patch says come before it, or -1
 * @param anchors lines that it comes after, in their order
 * @param atEnd whether the patch says that it ends the file
 */
record Hunk(
    int place, List<String> anchors, boolean atEnd, List<String> before, List<String> after) {
  static boolean lacksNewline(List<String> lines) {
    return !lines.isEmpty() && !lines.get(lines.size() - 1).endsWith("\n");
  }

  /** Returns the views of lines, each with a newline. */
  static List<String> views(List<String> lines) {
    return lines.stream()
        .map(line -> TextFile.view(line.endsWith("\n") ? line : line + "\n"))
        .map(TextFile::withoutBom)
        .toList();
  }
}
