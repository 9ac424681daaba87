package dev.cordon.sandbox.cli;

import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;

/** The command line of {@code cordon run} in a JVM of its own. */
final class ChildCordon {
  private ChildCordon() {}

  static List<String> run(String... arguments) {
    List<String> command = java(Cordon.class);
    command.add("run");
    command.addAll(List.of(arguments));
    return command;
  }

  static List<String> java(Class<?> main, String... options) {
    List<String> command = new ArrayList<>();
    command.add(Path.of(System.getProperty("java.home"), "bin", "java").toString());
    command.addAll(List.of(options));
    command.addAll(List.of("-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-cp"));
    command.addAll(List.of(System.getProperty("java.class.path"), main.getName()));
    return command;
  }
}
