package dev.cordon.sandbox.tools.internal;

import com.github.difflib.algorithm.Change;
import com.github.difflib.algorithm.DiffAlgorithmListener;
import com.github.difflib.algorithm.myers.MyersDiff;
import com.github.difflib.patch.DeltaType;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CancellationException;

/** Myers's diff, within a bounded effort. */
final class LineDiff {
  // Its memory grows with the square of this.
  private static final int MOST_EDITS = 1500;

  private static final DiffAlgorithmListener BOUND =
      new DiffAlgorithmListener() {
        @Override
        public void diffStart() {}

        @Override
        public void diffStep(int edits, int most) {
          if (edits > MOST_EDITS) {
            throw new CancellationException();
          }
        }

        @Override
        public void diffEnd() {}
      };

  private LineDiff() {}

  /** Returns the changes in order. Texts that differ very much get one, which is not minimal. */
  static List<Change> changes(List<String> before, List<String> after) {
    Map<String, Integer> ids = new HashMap<>();
    List<Integer> one = ids(before, ids);
    List<Integer> other = ids(after, ids);
    try {
      return new MyersDiff<Integer>()
          .computeDiff(one, other, BOUND).stream()
              .sorted(Comparator.comparingInt(change -> change.startOriginal))
              .toList();
    } catch (CancellationException e) {
      int shorter = Math.min(one.size(), other.size());
      int head = 0;
      while (head < shorter && one.get(head).equals(other.get(head))) {
        head++;
      }
      int tail = 0;
      while (head + tail < shorter
          && one.get(one.size() - 1 - tail).equals(other.get(other.size() - 1 - tail))) {
        tail++;
      }
      return List.of(
          new Change(DeltaType.CHANGE, head, one.size() - tail, head, other.size() - tail));
    }
  }

  /** Numbers lines, so that comparing two takes no longer for long ones. */
  static List<Integer> ids(List<String> lines, Map<String, Integer> ids) {
    List<Integer> numbers = new ArrayList<>(lines.size());
    for (String line : lines) {
      ids.putIfAbsent(line, ids.size());
      numbers.add(ids.get(line));
    }
    return numbers;
  }
}
