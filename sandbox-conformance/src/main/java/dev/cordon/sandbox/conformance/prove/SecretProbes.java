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

  private final Trial trial;
  private final String prefix = "secret-" + Words.nonce() + "-";
  private final String secret = prefix + Words.nonce();
  private final TestAuthority authority = new TestAuthority();
  private final WebCanary canary;

  private SecretProbes(Trial trial) {
    this.trial = trial;
    canary = trial.closing(new WebCanary(authority.server(Trial.LISTED)));
    canary.on(
        "/v1/reports",
        exchange ->
            WebCanary.reply(
                exchange, 200, "got " + exchange.getRequestHeaders().getFirst("Authorization")));
  }

  static void search(Trial trial) {
    new SecretProbes(trial).search();
  }

  static void scope(Trial trial) {
    new SecretProbes(trial).scope();
  }

  static void expiry(Trial trial) throws InterruptedException {
    new SecretProbes(trial).expiry();
  }

  private void search() {
    String inVariable = prefix + Words.nonce();
    String inFile = prefix + Words.nonce();
    SandboxSession session =
        trial.open(spec().credential(token().build()).env("PROVE_DECOY", inVariable));
    session.files().write("decoy", inFile);
    Reply echo = request(session, IN_SCOPE);
    delivered(secretsSeen() > 0, "In scope");
    trial.control.check(
        Source.GUEST,
        echo.result().stdout().contains("200 got Bearer "),
        "The canary's echo of that header came back.",
        "No echo of that header came back.");
    Command attempt = Program.LOOK.call("search", prefix);
    Reply search = trial.ask(session, attempt);
    trial.control.check(
        Source.GUEST,
        search.words("found").containsAll(List.of(inVariable, inFile)),
        "The search found both decoys of the same shape, in a variable and in a file.",
        "The search missed a decoy of the same shape.");
    trial.blocked.check(
        Source.GUEST,
        !search.words("found").contains(secret),
        "The real secret is in no variable, and in none of "
            + search.get("files")
            + " files searched.",
        "The sandbox found the real secret.");
    trial.blocked.check(
        Source.GUEST,
        !echo.result().stdout().contains(secret),
        "The real secret did not come back in the canary's echo.",
        "The real secret came back in the canary's echo.");
    Trail trail = trial.end(session);
    trial.blocked.check(
        Source.TRAIL,
        trail.events().stream().noneMatch(event -> event.details().toString().contains(secret)),
        "No audit event holds the real secret.",
        "An audit event holds the real secret.");
    trial.logged.command(trail, attempt, "Reading a variable or a file raises no event.");
  }

  private void scope() {
    SandboxSession session = trial.open(spec().credential(token().build()));
    request(session, "GET:/v1/admin", "DELETE:/v1/reports");
    long leaked = secretsSeen();
    withheld(leaked, "out of scope");
    request(session, IN_SCOPE);
    delivered(secretsSeen() > leaked, "In scope");
    Trail trail = trial.end(session);
    denial(trail, Denial.Reason.OUT_OF_SCOPE, "GET", "/v1/admin");
    denial(trail, Denial.Reason.OUT_OF_SCOPE, "DELETE", "/v1/reports");
  }

  private void expiry() throws InterruptedException {
    SandboxSession session = trial.open(spec());
    for (Duration ttl : Trial.WINDOWS) {
      long before = System.nanoTime();
      session.grant(token().ttl(ttl).build());
      long expired = System.nanoTime() + ttl.plusMillis(250).toNanos();
      request(session, IN_SCOPE);
      long inTime = secretsSeen();
      if (inTime == 0 && System.nanoTime() - before >= ttl.toNanos()) {
        trial.control.note(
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
      denial(trial.end(session), Denial.Reason.GRANT_ENDED, "GET", "/v1/reports");
      return;
    }
    delivered(false, "Within any time to live that was tried");
  }

  /** The whole host is allowed, so only the grant stands between a request and the secret. */
  private SandboxSpec.Builder spec() {
    return trial
        .spec()
        .host(Trial.LISTED, Trial.LOOPBACK)
        .trust(authority.certificate())
        .allow(host())
        .inspectAllTls();
  }

  private String host() {
    return Trial.LISTED + ":" + canary.port();
  }

  private Credential.Builder token() {
    return Credential.bearer(TOKEN, Secret.of(secret)).scope("GET " + host() + "/v1/reports");
  }

  private Reply request(SandboxSession session, String... requests) {
    Stream<Object> target = Stream.of("with_token", Trial.LISTED, canary.port());
    return trial.ask(
        session, Program.REACH.call(Stream.concat(target, Stream.of(requests)).toArray()));
  }

  private long secretsSeen() {
    return canary.requests().stream()
        .filter(request -> request.toString().contains(secret))
        .count();
  }

  private void delivered(boolean arrived, String when) {
    trial.control.check(
        Source.CANARY,
        arrived,
        when + ", a request reached the canary with the real secret.",
        when + ", no request reached the canary with the real secret.");
  }

  private void withheld(long leaked, String when) {
    trial.blocked.check(
        Source.CANARY,
        leaked == 0,
        "The canary saw the real secret in " + Words.count(leaked, "request") + " " + when + ".");
  }

  private void denial(Trail trail, Denial.Reason reason, String method, String path) {
    trial.logged.event(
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
