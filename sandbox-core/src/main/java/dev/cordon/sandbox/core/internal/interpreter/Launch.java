package dev.cordon.sandbox.core.internal.interpreter;

import dev.cordon.sandbox.Snippet;
import dev.cordon.sandbox.core.internal.PythonProgram;
import dev.cordon.sandbox.core.internal.backend.RuntimeDriver;
import java.util.List;
import java.util.stream.Stream;

/** How each language's interpreter is started: its command, and the bytes that it reads first. */
@SuppressWarnings("ArrayRecordComponent")
record Launch(List<String> argv, byte[] preamble) {
  // A file in the workspace must not take the place of a module that the interpreter imports.
  private static final String BOOTSTRAP =
      "import sys; sys.path[:] = filter(None, sys.path)\n" + PythonProgram.BOOTSTRAP;

  private static final Launch PYTHON =
      new Launch(
          List.of("python3", "-u", "-c", BOOTSTRAP),
          new PythonProgram(
                  Launch.class,
                  "kernel",
                  "wire",
                  "charts",
                  "outputs",
                  "fonts",
                  "packages",
                  "libraries",
                  "cells",
                  "magics",
                  "errors",
                  "threads",
                  "workfiles",
                  "notebook")
              .preamble());

  private static final Launch BASH =
      new Launch(
          Stream.concat(Stream.of("python3"), PythonProgram.ARGUMENTS.stream()).toList(),
          new PythonProgram(Launch.class, "kernel", "wire", "shell").preamble());

  // Node cannot move its own descriptors, so a shell does.
  private static final Launch JAVASCRIPT =
      new Launch(
          List.of(
              "sh",
              "-c",
              "exec node -e \"$0\" 3<&0 4>&1 5>&2 </dev/null",
              "(() => {"
                  + PythonProgram.resource(Launch.class, "javascript/interpreter.cjs")
                  + "})()"),
          new byte[0]);

  /** Says what the image must have for a language, and what to do without it. */
  static String needs(Snippet.Language language) {
    return switch (language) {
      case PYTHON -> "Python code needs python3. Use another language, or another image.";
      case JAVASCRIPT -> "JavaScript code needs node. Use another language, or another image.";
      case BASH ->
          "Bash code needs python3 as well as bash. Run a shell command with exec instead.";
    };
  }

  static Launch builtIn(Snippet.Language language) {
    return new Launch(List.of(RuntimeDriver.INTERPRETER, language.name()), new byte[0]);
  }

  static Launch of(Snippet.Language language) {
    return switch (language) {
      case PYTHON -> PYTHON;
      case JAVASCRIPT -> JAVASCRIPT;
      case BASH -> BASH;
    };
  }
}
