package dev.cordon.benchmarks;

import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.stream.Stream;

/** The samples of one side of a row. */
final class Series {
  /** Takes one sample, and throws if what it measured did not work. */
  interface Sample {
    double take() throws Exception;
  }

  /** Something to be timed. */
  interface Work {
    void run() throws Exception;
  }

  private final List<Double> samples = new ArrayList<>();

  static Series of(double sample) {
    Series series = new Series();
    series.add(sample);
    return series;
  }

  static double millis(Work work) throws Exception {
    long began = System.nanoTime();
    work.run();
    return (double) (System.nanoTime() - began) / 1e6;
  }

  /** Takes a sample of each in turn, so that all meet the same noise. The first rounds warm up. */
  static List<Series> interleaved(int warmUps, int rounds, Sample... sides) throws Exception {
    List<Series> all = Stream.generate(Series::new).limit(sides.length).toList();
    for (int round = -warmUps; round < rounds; round++) {
      for (int side = 0; side < sides.length; side++) {
        double sample = sides[side].take();
        if (round >= 0) {
          all.get(side).add(sample);
        }
      }
    }
    return all;
  }

  void add(double sample) {
    samples.add(sample);
  }

  /** By nearest rank. */
  double percentile(int percent) {
    List<Double> sorted = samples.stream().sorted().toList();
    return sorted.get((sorted.size() * percent + 99) / 100 - 1);
  }

  @Override
  public String toString() {
    return String.format(Locale.ROOT, "%9.2f %9.2f", percentile(50), percentile(95));
  }
}
