package dev.cordon.sandbox.conformance.prove;

import dev.cordon.sandbox.Command;
import dev.cordon.sandbox.conformance.internal.Probes;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;

/** The files that probes run in a sandbox. */
enum Program {
  LOOK,
  REACH,
  HOG,
  WORK,
  CALLS,
  /** In place of REACH, in JavaScript, where there are no sockets. */
  FETCH;

  /** The source goes in on standard input, so the command stays short and leaves no file. */
  Command.Builder command(Object... functionAndArguments) {
    List<String> argv =
        new ArrayList<>(
            this == FETCH ? List.of("js", "-") : List.of("python3", "-I", "-S", "-u", "-"));
    Stream.of(functionAndArguments).map(Object::toString).forEach(argv::add);
    return Command.argv(argv)
        .stdin(
            Probes.resource(
                this == FETCH
                    ? "prove/fetch.js"
                    : "python/probes/prove_" + ReportText.id(this) + ".py"));
  }

  Command call(Object... functionAndArguments) {
    return command(functionAndArguments).build();
  }
}
