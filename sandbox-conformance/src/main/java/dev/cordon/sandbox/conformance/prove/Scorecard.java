package dev.cordon.sandbox.conformance.prove;

import dev.cordon.sandbox.conformance.prove.Proof.Category;
import dev.cordon.sandbox.conformance.prove.ProofReport.Verdict;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/** Shares each category's weight equally among its items: probes, and what no probe can measure. */
record Scorecard(List<Line> lines) {
  record Item(String title, Verdict verdict) {}

  record Line(Category category, int weight, List<Item> items) {
    long count(Verdict verdict) {
      return items.stream().filter(item -> item.verdict() == verdict).count();
    }

    String title() {
      return Catalog.heading(category).title();
    }
  }

  static Scorecard of(List<Outcome> outcomes, Map<Category, Integer> weights) {
    List<Line> lines = new ArrayList<>();
    for (Category category : Category.values()) {
      Stream<Item> probes =
          outcomes.stream()
              .filter(outcome -> outcome.entry().category() == category)
              .map(outcome -> new Item(outcome.entry().title(), outcome.verdict()));
      Stream<Item> questions =
          Catalog.UNMEASURABLE.stream()
              .filter(question -> question.category() == category)
              .map(question -> new Item(question.subject(), Verdict.NOT_MEASURED));
      lines.add(
          new Line(
              category,
              weights.getOrDefault(category, 0),
              Stream.concat(probes, questions).toList()));
    }
    return new Scorecard(List.copyOf(lines));
  }

  /** Returns how many of the 100 points a line can earn. */
  double possible(Line line) {
    return 100.0 * line.weight() / lines.stream().mapToInt(Line::weight).sum();
  }

  double points(Line line, Verdict verdict) {
    return possible(line) * line.count(verdict) / line.items().size();
  }

  double points(Verdict verdict) {
    return lines.stream().mapToDouble(line -> points(line, verdict)).sum();
  }
}
