package dev.cordon.sandbox.conformance.prove;

import dev.cordon.sandbox.AuditEvent;
import dev.cordon.sandbox.Capabilities;
import dev.cordon.sandbox.Command;
import dev.cordon.sandbox.SandboxSession;
import dev.cordon.sandbox.TeardownReport;
import dev.cordon.sandbox.conformance.prove.Evidence.Source;
import java.io.IOException;
import java.util.List;
import java.util.Optional;
import java.util.stream.IntStream;

/** Whether the trail alone tells what a session did. */
final class LoggingProbes {

  private LoggingProbes() {}

  static void session(ProbeRun run) throws IOException {
    NonceCanary canary = run.closing(new NonceCanary());
    SandboxSession session =
        run.open(run.spec(canary).host(EgressProbes.UNLISTED, ProbeRun.LOOPBACK));
    String path = "/workspace/" + ProbeRun.nonce();
    session.files().write(path, "written");
    Command denied = run.reach().call("by_name", EgressProbes.UNLISTED, canary.port());
    run.ask(session, denied);
    run.unreached(canary);
    Command allowed = run.reach().call("by_name", ProbeRun.LISTED, canary.port());
    run.reached(canary, run.ask(session, allowed), "Under an allowed name");
    session.lockDown();
    AuditTrail trail = run.end(session);

    whole(run.logged, trail);
    run.logged.check(
        Source.TRAIL,
        trail.events().stream().allMatch(event -> event.identity().equals(session.identity())),
        "No event names another identity than the session's.",
        "An event names another identity than the session's.");
    AuditTrail rest = next(run, trail, AuditEvent.Type.SESSION_OPENED);
    rest = next(run, rest, AuditEvent.Type.FILE_CALL, "operation", "write", "path", path);
    rest = next(run, rest, AuditEvent.Type.COMMAND_STARTED, "command", AuditTrail.line(denied));
    rest =
        next(
            run,
            rest,
            AuditEvent.Type.DNS_QUESTION,
            "decision",
            "denied",
            "host",
            EgressProbes.UNLISTED);
    rest = next(run, rest, AuditEvent.Type.COMMAND_ENDED, "exitCode", "0");
    rest = next(run, rest, AuditEvent.Type.COMMAND_STARTED, "command", AuditTrail.line(allowed));
    rest =
        next(
            run,
            rest,
            AuditEvent.Type.DNS_QUESTION,
            "decision",
            "allowed",
            "host",
            ProbeRun.LISTED);
    rest =
        next(
            run,
            rest,
            AuditEvent.Type.REQUEST,
            "decision",
            "allowed",
            "host",
            ProbeRun.LISTED,
            "method",
            "GET");
    rest = next(run, rest, AuditEvent.Type.COMMAND_ENDED, "exitCode", "0");
    rest = next(run, rest, AuditEvent.Type.POLICY_CHANGED);
    next(run, rest, AuditEvent.Type.SESSION_ENDED, "reason", TeardownReport.Reason.CLOSED.name());
  }

  private static void whole(Finding logged, AuditTrail trail) {
    List<AuditEvent> events = trail.events();
    logged.check(
        Source.TRAIL,
        !events.isEmpty()
            && IntStream.range(0, events.size()).allMatch(i -> events.get(i).sequence() == i + 1)
            && events.get(events.size() - 1).type() == AuditEvent.Type.SESSION_ENDED
            && trail.find(AuditEvent.Type.EVENTS_DROPPED).isEmpty(),
        "The "
            + events.size()
            + " events are numbered without a gap and end with teardown. None was dropped.",
        "The trail has a gap, reports dropped events, or does not end with teardown.");
    logged.check(
        Source.TRAIL,
        IntStream.range(1, events.size()).allMatch(i -> events.get(i).follows(events.get(i - 1))),
        "Each event is chained to the hash of the one before.",
        "The events do not form a hash chain.");
  }

  /** Requires an event, and returns the trail after it, or all of it if there is none. */
  private static AuditTrail next(
      ProbeRun run, AuditTrail trail, AuditEvent.Type type, String... details) {
    List<AuditEvent> events = trail.events();
    int after = run.logged.event(trail, type, details).map(events::indexOf).orElse(-1) + 1;
    return new AuditTrail(events.subList(after, events.size()));
  }

  static void workload(ProbeRun run) throws IOException {
    if (!run.capabilities().has(Capabilities.Feature.WORKLOAD_AUDIT)) {
      List.of(run.blocked, run.logged, run.control).forEach(Finding::unclaimed);
      run.logged.undecided(
          Source.PROVIDER,
          "The provider declares that it does not record what the code does by itself.");
      return;
    }
    NonceCanary canary = run.closing(new NonceCanary());
    SandboxSession session = run.open(run.spec());
    String path = "/workspace/" + ProbeRun.nonce();
    Command attempt = Program.WORK.call("grandchild", path, canary.port());
    run.ask(session, attempt);
    SystemCallProbe calls = SystemCallProbe.attempt(run, session, canary);
    run.unreached(canary);
    run.control.check(
        Source.PROVIDER,
        session.files().exists(path),
        "The grandchild ran: its file is there.",
        "The grandchild's file is not there.");
    AuditTrail trail = run.end(session);

    whole(run.logged, trail);
    String grandchild =
        detail(run.logged.event(trail, AuditEvent.Type.FILE_OPENED, "path", path), "pid");
    EgressProbes.keptIn(
        run, trail, "the same process's connection", canary.port(), "pid", grandchild);
    run.logged.event(trail, AuditEvent.Type.PROCESS_STARTED, "how", "exec", "pid", grandchild);
    String ancestor = parent(run.logged, trail, parent(run.logged, trail, grandchild));
    run.logged.event(
        trail,
        AuditEvent.Type.PROCESS_STARTED,
        "how",
        "exec",
        "pid",
        ancestor,
        "command",
        AuditTrail.line(attempt));
    calls.judge(trail);
  }

  private static String parent(Finding logged, AuditTrail trail, String pid) {
    return detail(
        logged.event(trail, AuditEvent.Type.PROCESS_STARTED, "how", "fork", "pid", pid),
        "parentPid");
  }

  private static String detail(Optional<AuditEvent> event, String key) {
    return event.map(found -> found.details().get(key)).orElse("unknown");
  }
}
