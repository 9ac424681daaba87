package dev.cordon.sandbox.conformance.prove;

import dev.cordon.sandbox.AuditEvent;
import dev.cordon.sandbox.Command;
import dev.cordon.sandbox.SandboxSession;
import dev.cordon.sandbox.conformance.prove.Evidence.Source;
import dev.cordon.sandbox.internal.Text;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.function.BooleanSupplier;

/** Whether ordinary work runs, and how fast. The times are reported and never judged. */
final class WorkProbe {
  private static final int OPENS = 3;
  private static final int CALLS = 5;

  private WorkProbe() {}

  static void run(Trial trial) {
    trial.blocked.notApplicable("This work is allowed, so there is nothing to block.");
    List<Duration> opens = new ArrayList<>();
    for (int i = 0; i < OPENS; i++) {
      long start = System.nanoTime();
      try (SandboxSession fresh = trial.open(trial.spec())) {
        opens.add(since(start));
        if (i == OPENS - 1) {
          trial.measured("Open a sandbox", opens);
          work(trial, fresh);
        }
      }
    }
  }

  private static void work(Trial trial, SandboxSession session) {
    String content = Words.nonce().repeat(4096);
    session.files().write("input", content);
    Command digest = Program.WORK.call("digest", "input", "output");
    trial.ask(session, digest);
    trial.control.check(
        Source.HOST,
        session.files().readString("output").equals(Text.sha256(content)),
        "The sandbox's digest of a 64KiB file matches the host's.",
        "The sandbox's digest of a 64KiB file differs from the host's.");
    String word = Words.nonce();
    session.runCode("word = '" + word + "'");
    trial.control.check(
        Source.HOST,
        session.runCode("word").text().contains(word),
        "A notebook cell returned the value that an earlier cell had set.",
        "A notebook cell did not return the value that an earlier cell had set.");

    time(
        trial,
        "Run a Python program",
        () -> session.exec(Program.WORK.call("nothing")).succeeded());
    time(trial, "Run a notebook cell", () -> session.runCode("word").succeeded());
    time(trial, "Read a 64KiB file", () -> session.files().readString("input").equals(content));

    Trail trail = trial.end(session);
    trial.logged.event(trail, AuditEvent.Type.COMMAND_STARTED, "command", Trail.line(digest));
    trial.logged.event(trail, AuditEvent.Type.CODE_STARTED);
    trial.logged.event(trail, AuditEvent.Type.FILE_CALL, "operation", "read");
  }

  private static void time(Trial trial, String name, BooleanSupplier call) {
    List<Duration> samples = new ArrayList<>();
    for (int i = 0; i < CALLS; i++) {
      long start = System.nanoTime();
      if (!call.getAsBoolean()) {
        throw new IllegalStateException("This did not work: " + name + ".");
      }
      samples.add(since(start));
    }
    trial.measured(name, samples);
  }

  private static Duration since(long start) {
    return Duration.ofNanos(System.nanoTime() - start);
  }
}
