package dev.cordon.sandbox.cli;

import dev.cordon.sandbox.internal.Text;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.stream.Stream;

/** Prints rows in columns. No cell can steer the terminal, or pass for two. */
final class Table {
  private final List<List<String>> rows = new ArrayList<>();

  Table(String... headings) {
    rows.add(List.of(headings));
  }

  void add(Object... cells) {
    rows.add(Stream.of(cells).map(Table::cell).toList());
  }

  private static String cell(Object value) {
    String text =
        (value instanceof Instant time ? time.truncatedTo(ChronoUnit.SECONDS) : value).toString();
    return text.isEmpty() ? "-" : Text.printable(text.contains("  ") ? '"' + text + '"' : text);
  }

  void print() {
    lines().forEach(System.out::println);
  }

  List<String> lines() {
    List<String> lines = new ArrayList<>();
    int[] widths = new int[rows.get(0).size()];
    for (List<String> row : rows) {
      Arrays.setAll(widths, column -> Math.max(widths[column], row.get(column).length()));
    }
    for (List<String> row : rows) {
      StringBuilder line = new StringBuilder();
      for (int column = 0; column < widths.length; column++) {
        line.append(row.get(column))
            .append(" ".repeat(widths[column] + 2 - row.get(column).length()));
      }
      lines.add(line.toString().stripTrailing());
    }
    return lines;
  }
}
