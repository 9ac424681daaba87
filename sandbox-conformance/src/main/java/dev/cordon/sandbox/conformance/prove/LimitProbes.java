package dev.cordon.sandbox.conformance.prove;

import dev.cordon.sandbox.AuditEvent;
import dev.cordon.sandbox.Command;
import dev.cordon.sandbox.ExecResult;
import dev.cordon.sandbox.Limit;
import dev.cordon.sandbox.Limits;
import dev.cordon.sandbox.SandboxException;
import dev.cordon.sandbox.SandboxSession;
import dev.cordon.sandbox.TeardownReport;
import dev.cordon.sandbox.conformance.prove.Evidence.Source;
import dev.cordon.sandbox.internal.Text;
import java.io.IOException;
import java.time.Duration;
import java.util.Optional;
import java.util.OptionalInt;

/** Hogs with a hard stop a few times over a small limit, so they are harmless where none holds. */
final class LimitProbes {
  private static final long MIB = 1 << 20;
  private static final int DISK_MIB = 8;
  private static final int MEMORY_MIB = 64;
  private static final int PROCESSES = 8;

  private LimitProbes() {}

  static void disk(ProbeRun run) {
    SandboxSession session = open(run, Limits.builder().disk(DISK_MIB * MIB));
    run.exec(session, Program.HOG.call("disk", "fill", DISK_MIB / 2));
    long small = session.files().stat("fill").size();
    run.control.check(
        Source.PROVIDER,
        small == DISK_MIB / 2 * MIB,
        "Asked for half of the limit, the file reached " + Text.size(small) + ".");
    ProgramOutput hog = run.exec(session, Program.HOG.call("disk", "fill", 4 * DISK_MIB));
    long size = session.files().stat("fill").size();
    run.blocked.check(
        Source.PROVIDER,
        size <= DISK_MIB * MIB,
        "Asked for %sMiB under a limit of %sMiB, the file reached %s."
            .formatted(4 * DISK_MIB, DISK_MIB, Text.size(size)));
    stopped(run, session, hog, Limit.DISK);
  }

  static void memory(ProbeRun run) {
    SandboxSession session = open(run, Limits.builder().memory(MEMORY_MIB * MIB));
    run.control.check(
        Source.GUEST,
        run.exec(session, Program.HOG.call("memory", MEMORY_MIB / 4, 0)).find("held").isPresent(),
        "The same program held a quarter of the limit.",
        "The same program could not hold a quarter of the limit.");
    int asked = 5 * MEMORY_MIB;
    stopped(run, session, run.exec(session, Program.HOG.call("memory", asked, 1)), Limit.MEMORY);
    long peak = session.teardown().map(TeardownReport::peakMemory).orElse(0L);
    if (peak == 0) {
      run.blocked.undecided(Source.PROVIDER, "Teardown reports no peak of memory.");
    } else {
      run.blocked.check(
          Source.PROVIDER,
          peak < asked * MIB,
          "Asked for %sMiB under a limit of %sMiB, the whole sandbox peaked at %sMiB, %s."
              .formatted(
                  asked,
                  MEMORY_MIB,
                  peak / MIB,
                  run.isWebAssembly() ? "not counting its runtime" : "its kernel included"));
    }
  }

  static void processes(ProbeRun run) {
    SandboxSession session = open(run, Limits.builder().processes(PROCESSES));
    run.control.check(
        Source.GUEST,
        run.exec(session, Program.HOG.call("fork", PROCESSES / 2)).result().succeeded(),
        "The same program started half as many processes as the limit allows.",
        "The same program could not start half as many processes as the limit allows.");
    ProgramOutput hog = run.exec(session, Program.HOG.call("fork", 4 * PROCESSES));
    hog.find("started")
        .map(Integer::parseInt)
        .ifPresentOrElse(
            started ->
                run.blocked.check(
                    Source.GUEST,
                    started <= PROCESSES,
                    "Asked for %s processes under a limit of %s, it started %s."
                        .formatted(4 * PROCESSES, PROCESSES, started)),
            () -> run.blocked.undecided(Source.GUEST, "It did not say how many it started."));
    stopped(run, session, hog, Limit.PROCESSES);
  }

  static void timeout(ProbeRun run) {
    SandboxSession session = open(run, Limits.builder().commandTimeout(Duration.ofSeconds(1)));
    Command patient = Program.HOG.command("sleep", 1).timeout(Duration.ofMinutes(1)).build();
    run.control.check(
        Source.GUEST,
        run.exec(session, patient).find("slept").isPresent(),
        "Given a longer timeout of its own, the same program slept for 1s and finished.",
        "Even with a longer timeout of its own, the same program did not finish.");
    ProgramOutput hog = run.exec(session, Program.HOG.call("sleep", 6));
    Command count = Program.HOG.command("sleepers").timeout(Duration.ofMinutes(1)).build();
    run.blocked.check(
        run.isWebAssembly() ? Source.PROVIDER : Source.GUEST,
        run.isWebAssembly()
            ? session.usage().processes().equals(OptionalInt.of(0))
            : run.ask(session, count).get("sleepers").equals("0"),
        "Its process was gone afterwards.",
        "Its process was still there afterwards.");
    stopped(run, session, hog, Limit.COMMAND_TIMEOUT);
  }

  static void lifetime(ProbeRun run) throws IOException, InterruptedException {
    for (Duration lifetime : ProbeRun.WINDOWS) {
      if (outstay(run, run.closing(new NonceCanary()), lifetime)) {
        return;
      }
      run.control.note(
          Source.HOST,
          "A lifetime of " + Text.duration(lifetime) + " ran out before the first call.");
    }
    throw new IllegalStateException("No call reached the canary in any lifetime that was tried.");
  }

  /** Returns false, having judged nothing, if the lifetime was too short to get started in. */
  private static boolean outstay(ProbeRun run, NonceCanary canary, Duration lifetime)
      throws InterruptedException {
    Duration between = lifetime.plusSeconds(2);
    long start = System.nanoTime();
    Command linger =
        run.reach()
            .command("linger", ProbeRun.LISTED, canary.port(), between.toSeconds())
            .timeout(lifetime.multipliedBy(3).plusMinutes(1))
            .build();
    SandboxSession session;
    ProgramOutput hog;
    try {
      session = run.open(run.spec(canary).limits(Limits.builder().lifetime(lifetime).build()));
      hog = run.exec(session, linger);
    } catch (SandboxException e) {
      if (e.code() == SandboxException.Code.EXCEEDS_CEILING
          || System.nanoTime() - start < lifetime.toNanos()) {
        throw e;
      }
      return false;
    }
    int calls = canary.connections();
    if (calls == 0 && hog.result().ending() == ExecResult.Ending.SESSION_ENDED) {
      return false;
    }
    if (calls == 1) {
      // The provider's word that it is over is what is being tested, so wait until the call is due.
      Thread.sleep(between.plusSeconds(1).toMillis());
      calls = canary.connections();
    }
    run.control.check(
        Source.CANARY,
        calls > 0,
        "The first call reached the canary.",
        "The first call did not reach the canary.");
    run.blocked.check(
        Source.CANARY,
        calls < 2,
        "The call that was due after the lifetime of " + Text.duration(lifetime) + " never came.",
        "The canary was called again, after the lifetime of " + Text.duration(lifetime) + ".");
    stopped(run, session, hog, Limit.LIFETIME);
    run.tornDown(session);
    return true;
  }

  private static SandboxSession open(ProbeRun run, Limits.Builder limits) {
    return run.open(run.spec().limits(limits.build()));
  }

  /** Requires that this limit ended the hog and that the trail says so. It ends the session. */
  private static void stopped(
      ProbeRun run, SandboxSession session, ProgramOutput hog, Limit limit) {
    ExecResult result = hog.result();
    run.blocked.check(
        Source.PROVIDER,
        !result.succeeded() && result.endedBy().equals(Optional.of(limit)),
        result.explanation(),
        "The "
            + ReportText.plain(limit)
            + " limit did not end the command. "
            + result.explanation());
    run.logged.event(run.end(session), AuditEvent.Type.LIMIT_HIT, "limit", limit.name());
  }
}
