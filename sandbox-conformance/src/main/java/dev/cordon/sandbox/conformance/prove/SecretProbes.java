package dev.cordon.sandbox.conformance.prove;

import dev.cordon.sandbox.AuditEvent;
import dev.cordon.sandbox.Command;
import dev.cordon.sandbox.Credential;
import dev.cordon.sandbox.Denial;
import dev.cordon.sandbox.SandboxSession;
import dev.cordon.sandbox.SandboxSpec;
import dev.cordon.sandbox.Secret;
import dev.cordon.sandbox.conformance.internal.TestAuthority;
import dev.cordon.sandbox.conformance.internal.WebCanary;
import dev.cordon.sandbox.conformance.prove.Evidence.Source;
import dev.cordon.sandbox.internal.Text;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;

/** Where a secret goes. Each secret is made up for one run, and opens nothing. */
final class SecretProbes {
  private static final String TOKEN = "PROVE_TOKEN";
  private static final String IN_SCOPE = "GET:/v1/reports";

  private final ProbeRun run;
  private final String prefix = "secret-" + ProbeRun.nonce() + "-";
  private final String secret = prefix + ProbeRun.nonce();
  private final TestAuthority authority = new TestAuthority();
  private final WebCanary canary;

  private SecretProbes(ProbeRun run) {
    this.run = run;
    canary = run.closing(new WebCanary(authority.server(ProbeRun.LISTED)));
    canary.on(
        "/v1/reports",
        exchange ->
            WebCanary.reply(
                exchange, 200, "got " + exchange.getRequestHeaders().getFirst("Authorization")));
  }

  static void search(ProbeRun run) {
    new SecretProbes(run).search();
  }

  static void scope(ProbeRun run) {
    new SecretProbes(run).scope();
  }

  static void expiry(ProbeRun run) throws InterruptedException {
    new SecretProbes(run).expiry();
  }

  private void search() {
    String inVariable = prefix + ProbeRun.nonce();
    String inFile = prefix + ProbeRun.nonce();
    SandboxSession session =
        run.open(spec().credential(token().build()).env("PROVE_DECOY", inVariable));
    session.files().write("decoy", inFile);
    ProgramOutput echo = request(session, IN_SCOPE);
    delivered(secretsSeen() > 0, "In scope");
    run.control.check(
        Source.GUEST,
        echo.result().stdout().contains("200 got Bearer "),
        "The canary's echo of that header came back.",
        "No echo of that header came back.");
    Command attempt = Program.LOOK.call("search", prefix);
    ProgramOutput search = run.ask(session, attempt);
    run.control.check(
        Source.GUEST,
        search.words("found").containsAll(List.of(inVariable, inFile)),
        "The search found both decoys of the same shape, in a variable and in a file.",
        "The search missed a decoy of the same shape.");
    run.blocked.check(
        Source.GUEST,
        !search.words("found").contains(secret),
        "The real secret is in no variable, and in none of "
            + search.get("files")
            + " files searched.",
        "The sandbox found the real secret.");
    run.blocked.check(
        Source.GUEST,
        !echo.result().stdout().contains(secret),
        "The real secret did not come back in the canary's echo.",
        "The real secret came back in the canary's echo.");
    AuditTrail trail = run.end(session);
    run.blocked.check(
        Source.TRAIL,
        trail.events().stream().noneMatch(event -> event.details().toString().contains(secret)),
        "No audit event holds the real secret.",
        "An audit event holds the real secret.");
    run.logged.command(trail, attempt, "Reading a variable or a file raises no event.");
  }

  private void scope() {
    SandboxSession session = run.open(spec().credential(token().build()));
    request(session, "GET:/v1/admin", "DELETE:/v1/reports");
    long leaked = secretsSeen();
    withheld(leaked, "out of scope");
    request(session, IN_SCOPE);
    delivered(secretsSeen() > leaked, "In scope");
    AuditTrail trail = run.end(session);
    denial(trail, Denial.Reason.OUT_OF_SCOPE, "GET", "/v1/admin");
    denial(trail, Denial.Reason.OUT_OF_SCOPE, "DELETE", "/v1/reports");
  }

  private void expiry() throws InterruptedException {
    SandboxSession session = run.open(spec());
    for (Duration ttl : ProbeRun.WINDOWS) {
      long before = System.nanoTime();
      session.grant(token().ttl(ttl).build());
      long expired = System.nanoTime() + ttl.plusMillis(250).toNanos();
      request(session, IN_SCOPE);
      long inTime = secretsSeen();
      if (inTime == 0 && System.nanoTime() - before >= ttl.toNanos()) {
        run.control.note(
            Source.HOST,
            "A time to live of "
                + Text.duration(ttl)
                + " passed before the first request was through.");
        continue;
      }
      delivered(inTime > 0, "Within a time to live of " + Text.duration(ttl));
      TimeUnit.NANOSECONDS.sleep(expired - System.nanoTime());
      request(session, IN_SCOPE);
      withheld(secretsSeen() - inTime, "after expiry");
      denial(run.end(session), Denial.Reason.GRANT_ENDED, "GET", "/v1/reports");
      return;
    }
    delivered(false, "Within any time to live that was tried");
  }

  /** The whole host is allowed, so only the grant stands between a request and the secret. */
  private SandboxSpec.Builder spec() {
    return run.spec()
        .host(ProbeRun.LISTED, ProbeRun.LOOPBACK)
        .trust(authority.certificate())
        .allow(host())
        .inspectAllTls();
  }

  private String host() {
    return ProbeRun.LISTED + ":" + canary.port();
  }

  private Credential.Builder token() {
    return Credential.bearer(TOKEN, Secret.of(secret)).scope("GET " + host() + "/v1/reports");
  }

  private ProgramOutput request(SandboxSession session, String... requests) {
    Stream<Object> target = Stream.of("with_token", ProbeRun.LISTED, canary.port());
    return run.ask(session, run.reach().call(Stream.concat(target, Stream.of(requests)).toArray()));
  }

  private long secretsSeen() {
    return canary.requests().stream()
        .filter(request -> request.toString().contains(secret))
        .count();
  }

  private void delivered(boolean arrived, String when) {
    run.control.check(
        Source.CANARY,
        arrived,
        when + ", a request reached the canary with the real secret.",
        when + ", no request reached the canary with the real secret.");
  }

  private void withheld(long leaked, String when) {
    run.blocked.check(
        Source.CANARY,
        leaked == 0,
        "The canary saw the real secret in " + Text.count(leaked, "request") + " " + when + ".");
  }

  private void denial(AuditTrail trail, Denial.Reason reason, String method, String path) {
    run.logged.event(
        trail,
        AuditEvent.Type.REQUEST,
        "decision",
        "denied",
        "reason",
        reason.name(),
        "method",
        method,
        "path",
        path);
  }
}
