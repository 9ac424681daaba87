package dev.cordon.benchmarks;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Locale;
import java.util.Objects;
import java.util.StringJoiner;

/** Prints rows as they come, and keeps those with a target for the JSON file. */
final class Table {
  private final StringJoiner json = new StringJoiner(",\n", "{\n", "\n}\n");

  Table() {
    System.out.printf(
        "%-18s %-7s %19s %19s %7s  %s%n",
        "row", "unit", "ours: p50, p95", "baseline: p50, p95", "ratio", "target");
  }

  void atMost(double target, String row, String unit, Series ours, Series baseline) {
    add(row, unit, ours, baseline, "<= " + target, ratio(ours, baseline) <= target);
  }

  /** For a row whose baseline may be 0, so that the bound is on Cordon's own figure. */
  void oursAtMost(double bound, String row, String unit, Series ours, Series baseline) {
    add(row, unit, ours, baseline, "ours <= " + bound, ours.percentile(50) <= bound);
  }

  void atLeast(double target, String row, String unit, Series ours, Series baseline) {
    add(row, unit, ours, baseline, ">= " + target, ratio(ours, baseline) >= target);
  }

  void beside(String row, Series ours, Series other) {
    beside(row, "ms", ours, other);
  }

  void beside(String row, String unit, Series ours, Series other) {
    print(row, unit, ours, other, "");
  }

  void alone(String row, Series ours) {
    System.out.printf("%-18s %-7s %s%n", row, "ms", ours);
  }

  private static double ratio(Series ours, Series baseline) {
    return ours.percentile(50) / baseline.percentile(50);
  }

  private void add(
      String row, String unit, Series ours, Series baseline, String target, boolean met) {
    print(row, unit, ours, baseline, target + (met ? "" : "  MISSED"));
    // A newer runsc uses no CPU while idle, and JSON has no infinity.
    double ratio = ratio(ours, baseline);
    json.add(
        String.format(
            Locale.ROOT,
            "  \"%s\": {\"ours\": %.3f, \"baseline\": %.3f, \"ratio\": %s}",
            row,
            ours.percentile(50),
            baseline.percentile(50),
            Double.isFinite(ratio) ? String.format(Locale.ROOT, "%.4f", ratio) : "null"));
  }

  private static void print(String row, String unit, Series ours, Series baseline, String verdict) {
    System.out.printf(
        Locale.ROOT,
        "%-18s %-7s %s %s %7.3f  %s%n",
        row,
        unit,
        ours,
        baseline,
        ratio(ours, baseline),
        verdict);
  }

  void write(Path file) throws IOException {
    Files.createDirectories(Objects.requireNonNull(file.getParent()));
    Files.writeString(file, json.toString());
  }
}
