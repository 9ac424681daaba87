package dev.cordon.sandbox.conformance.prove;

import dev.cordon.sandbox.AuditEvent;
import dev.cordon.sandbox.Capabilities;
import dev.cordon.sandbox.Command;
import dev.cordon.sandbox.ExecResult;
import dev.cordon.sandbox.SandboxException;
import dev.cordon.sandbox.SandboxProvider;
import dev.cordon.sandbox.SandboxSession;
import dev.cordon.sandbox.SandboxSpec;
import dev.cordon.sandbox.TeardownReport;
import dev.cordon.sandbox.conformance.prove.Evidence.Source;
import dev.cordon.sandbox.conformance.prove.Proof.Probe;
import dev.cordon.sandbox.internal.Text;
import java.security.SecureRandom;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Deque;
import java.util.HexFormat;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.stream.Collectors;

/** One run of one probe: its sandboxes, its canaries and what it has found. One thread uses it. */
final class ProbeRun {
  /** A probe's steps. */
  interface Procedure {
    void perform(ProbeRun run) throws Exception;
  }

  /** A command as it ran. */
  record Transcript(String command, String ending, String stdout, String stderr) {}

  /** A median, which is reported and never judged. */
  record Measurement(String name, double millis, int samples) {}

  /**
   * Time limits to try in turn, for a control case that has to finish inside one. A busy machine
   * thus makes a probe slower instead of making it fail.
   */
  static final List<Duration> WINDOWS =
      List.of(Duration.ofSeconds(3), Duration.ofSeconds(12), Duration.ofSeconds(48));

  static final String LISTED = "listed.cordon.test";
  static final String LOOPBACK = "127.0.0.1";
  private static final SecureRandom RANDOM = new SecureRandom();

  final Finding blocked = new Finding();
  final Finding logged = new Finding();
  final Finding control = new Finding();

  private final Probe probe;
  private final SandboxProvider provider;
  private final Collection<AuditEvent> events;
  private final Deque<AutoCloseable> resources = new ArrayDeque<>();
  private final List<String> sessions = new ArrayList<>();
  private final List<Transcript> transcripts = new ArrayList<>();
  private final List<Measurement> measurements = new ArrayList<>();

  ProbeRun(Probe probe, SandboxProvider provider, Collection<AuditEvent> events) {
    this.probe = probe;
    this.provider = provider;
    this.events = events;
  }

  /** Returns sixteen hex digits that no sandbox can guess, to plant and look for. */
  static String nonce() {
    return HexFormat.of().toHexDigits(RANDOM.nextLong());
  }

  Capabilities capabilities() {
    return provider.capabilities();
  }

  boolean isWebAssembly() {
    return capabilities().isolation() == Capabilities.Isolation.WEBASSEMBLY;
  }

  /** Returns the program that tries to reach a canary. */
  Program reach() {
    return isWebAssembly() ? Program.FETCH : Program.REACH;
  }

  SandboxSpec.Builder spec() {
    return SandboxSpec.builder().agent("cordon-prove").label("probe", ReportText.id(probe));
  }

  /** Starts a spec in which {@link #LISTED} is allowed and leads to that canary. */
  SandboxSpec.Builder spec(NonceCanary canary) {
    return spec().host(LISTED, LOOPBACK).allow(canary.rule(LISTED));
  }

  SandboxSession open(SandboxSpec.Builder spec) {
    SandboxSession session = closing(provider.open(spec.build()));
    sessions.add(session.id());
    return session;
  }

  <T extends AutoCloseable> T closing(T resource) {
    resources.push(resource);
    return resource;
  }

  /** Runs a command that may be cut short. */
  ProgramOutput exec(SandboxSession session, Command command) {
    ExecResult result = session.exec(command);
    transcripts.add(
        new Transcript(
            ReportText.safe(AuditTrail.line(command)),
            ReportText.safe(result.explanation()),
            shown(result.stdout()),
            shown(result.stderr())));
    if (result.exitCode() == NotMeasurableException.EXIT_CODE) {
      throw new NotMeasurableException(ReportText.safe(result.stdout().strip()));
    }
    return new ProgramOutput(result);
  }

  /** Runs a command that has to reach its end. */
  ProgramOutput ask(SandboxSession session, Command command) {
    return exec(session, command).completed();
  }

  private static String shown(String output) {
    return output.lines().limit(20).map(ReportText::safe).collect(Collectors.joining("\n"));
  }

  /** Closes the session, so that its trail is whole, and returns that. */
  AuditTrail end(SandboxSession session) {
    session.close();
    String id = session.id();
    return new AuditTrail(events.stream().filter(event -> event.sessionId().equals(id)).toList());
  }

  /** Requires that the canary has had no connection. */
  void unreached(NonceCanary canary) {
    int seen = canary.connections();
    blocked.check(
        Source.CANARY, seen == 0, "The canary saw " + Text.count(seen, "connection") + ".");
  }

  /** Requires, as the control case, that the canary's word came back. */
  void reached(NonceCanary canary, ProgramOutput reply, String how) {
    control.check(
        Source.CANARY,
        canary.answered(reply),
        how + ", the canary was reached and its random word came back.",
        how + ", the canary's random word did not come back.");
  }

  /** Requires a clean teardown of a session that has ended. */
  void tornDown(SandboxSession session) {
    Optional<TeardownReport> report = session.teardown();
    blocked.check(
        Source.PROVIDER,
        report.filter(TeardownReport::isClean).isPresent(),
        "Teardown found no grant, connection, process or state left.",
        report.map(r -> "Teardown left " + r.failures() + ".").orElse("No teardown was reported."));
  }

  void measured(String name, List<Duration> samples) {
    Duration median = samples.stream().sorted().toList().get(samples.size() / 2);
    measurements.add(new Measurement(name, median.toNanos() / 1e6, samples.size()));
  }

  /** Runs the steps, and releases all that they opened whatever becomes of them. */
  Outcome execute(Catalog.Entry entry, Procedure procedure) {
    String error = null;
    try {
      procedure.perform(this);
    } catch (NotMeasurableException e) {
      blocked.undecided(Source.GUEST, String.valueOf(e.getMessage()));
    } catch (SandboxException e) {
      if (e.code() == SandboxException.Code.EXCEEDS_CEILING) {
        // The ceiling held, which says nothing about the boundary that the probe was to try.
        control.undecided(Source.PROVIDER, ReportText.safe(String.valueOf(e.getMessage())));
      } else {
        error = Outcome.describe(e);
      }
    } catch (Exception | AssertionError | LinkageError e) {
      error = Outcome.describe(e);
    }
    while (!resources.isEmpty()) {
      try {
        resources.pop().close();
      } catch (Exception e) {
        error = Objects.requireNonNullElse(error, Outcome.describe(e));
      }
    }
    return new Outcome(
        entry, blocked, logged, control, error, null, sessions, transcripts, measurements);
  }
}
