package dev.cordon.sandbox.testkit;

import static java.time.Duration.ofMinutes;
import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.cordon.sandbox.Approval;
import dev.cordon.sandbox.ApprovalRequest;
import dev.cordon.sandbox.Approver;
import dev.cordon.sandbox.AuditEvent;
import dev.cordon.sandbox.Ceiling;
import dev.cordon.sandbox.Credential;
import dev.cordon.sandbox.Denial;
import dev.cordon.sandbox.Denial.Reason;
import dev.cordon.sandbox.SandboxSpec;
import dev.cordon.sandbox.Secret;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class ApprovalTest {
  private final List<ApprovalRequest> asked = new ArrayList<>();
  private FakeSandboxes sandboxes = FakeSandboxes.create();
  private Approver approver = request -> Approval.forSession();
  private final SandboxSpec.Builder spec =
      SandboxSpec.builder()
          .agent("analyst")
          .user("ada")
          .approver(
              request -> {
                asked.add(request);
                return approver.ask(request);
              });

  private List<Denial> send(FakeSession session, String request) {
    sandboxes.onCommand("curl").request(request);
    return session.exec("curl").denials();
  }

  private FakeSession under(Ceiling.Builder ceiling) {
    sandboxes = FakeSandboxes.builder().ceiling(ceiling.build()).build();
    return sandboxes.open(spec.build());
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          # Own rule   | Ceiling        | Request                | Rule for the session
                       |                | a.test/v1/x            | a.test
                       |                | http://a.test/v1/x     | GET,HEAD http://a.test
                       |                | POST http://a.test/v1  | POST http://a.test/v1
                       |                | tcp://a.test:5432      | tcp://a.test:5432
          GET a.test/v1|                | a.test/v2/x            | GET a.test/v2/x
                       | <public>       | a.test/v1/x            | a.test
                       | GET a.test/v1  | a.test/v1/x            | GET a.test/v1
                       | *.a.test/v1/*  | b.a.test/v1/x/y        | GET,HEAD b.a.test/v1/x
                       | http://192.0.2.1 | http://192.0.2.1/x   | GET,HEAD http://192.0.2.1
          """)
  void aYesForTheSessionAddsTheRuleThatWasShown(
      String own, String ceiling, String request, String rule) {
    spec.allow(own == null ? new String[0] : new String[] {own});
    FakeSession session =
        ceiling == null
            ? sandboxes.open(spec.build())
            : under(Ceiling.builder().approver().allow(ceiling));
    assertThat(send(session, request)).isEmpty();
    assertThat(send(session, request)).isEmpty();
    assertThat(asked).extracting(ApprovalRequest::rule).containsExactly(rule);
    assertThat(asked.get(0).sessionId()).isEqualTo(session.id());
    assertThat(asked.get(0).identity().user()).contains("ada");
    assertThat(session.allowlist()).endsWith(rule);
    assertThat(sandboxes.events(AuditEvent.Type.APPROVAL).get(0).details())
        .containsEntry("decision", "allowed")
        .containsEntry("answer", "session")
        .containsEntry("rule", rule);
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "b.test/v1",
        "a.test/v2",
        "POST a.test/v1",
        "a.test:8443/v1",
        "http://a.test/v1",
        "tcp://a.test:443"
      })
  void nothingBeyondTheCeilingIsAsked(String request) {
    FakeSession session = under(Ceiling.builder().approver().allow("GET a.test/v1"));
    assertThat(send(session, request).get(0).message()).contains("The approver was not asked");
    assertThat(asked).isEmpty();
  }

  @ParameterizedTest
  @ValueSource(strings = {"http://192.0.2.1/", "wiki.internal/", "http://a.test/a/../b"})
  void norIsWhatNoYesCouldSafelyOpen(String request) {
    assertThat(send(sandboxes.open(spec.build()), request)).hasSize(1);
    assertThat(asked).isEmpty();
  }

  @ParameterizedTest
  @ValueSource(strings = {"POST /*/comments", "POST /a/./comments", "POST /comments/LONG"})
  void norIsARequestWhoseRuleWouldHaveToBeWiderThanItself(String request) {
    String url = request.replace(" ", " http://a.test").replace("LONG", "x".repeat(2048));
    FakeSession session = sandboxes.open(spec.build());
    assertThat(send(session, url)).extracting(Denial::reason).containsExactly(Reason.NOT_ALLOWED);
    assertThat(asked).isEmpty();
    assertThat(send(session, "GET http://a.test/debian/./Packages")).isEmpty();
  }

  @ParameterizedTest
  @CsvSource({
    "forbidWebSockets, 5432, false, false",
    "forbidWebSockets, 5432, true, true",
    "inspectAllTls, 443, false, false",
    "inspectAllTls, 443, true, true",
    "inspectAllTls, 5432, false, true"
  })
  void rawTcpIsNoWayAroundInspectionUnlessThePolicyNamesIt(
      String setting, int port, boolean named, boolean asks) {
    String raw = "tcp://a.test:" + port;
    spec.askAbout(named ? new String[] {raw} : new String[0]);
    SandboxSpec.Builder strict =
        setting.equals("inspectAllTls") ? spec.inspectAllTls() : spec.forbidWebSockets();
    assertThat(send(sandboxes.open(strict.build()), raw)).hasSize(asks ? 0 : 1);
    assertThat(asked).hasSize(asks ? 1 : 0);
  }

  @Test
  void aCeilingMustNameTheApproverAndWhatItIsAskedAbout() {
    assertThatThrownBy(() -> under(Ceiling.builder().allow("a.test")))
        .hasMessageContaining("approver: true");
    assertThatThrownBy(() -> under(Ceiling.builder().approver())).hasMessageContaining("approver");
    spec.askAbout("b.test");
    assertThatThrownBy(() -> under(Ceiling.builder().approver().allow("a.test")))
        .hasMessageContaining("b.test");
    assertThat(send(under(Ceiling.builder().approver().allow("a.test", "b.test")), "a.test/"))
        .hasSize(1);
    assertThat(asked).isEmpty();
  }

  @Test
  void aYesNeitherWidensAScopeNorBringsAGrantBack() {
    spec.credential(Credential.bearer("TOKEN", Secret.of("canary")).scope("GET a.test/v1").build());
    FakeSession session = sandboxes.open(spec.build());
    assertThat(send(session, "POST a.test/v2")).isEmpty();
    sandboxes.onCommand("signed").request("POST a.test/v2", "TOKEN");
    assertThat(session.exec("signed").denials())
        .extracting(Denial::reason)
        .containsExactly(Reason.OUT_OF_SCOPE);
    session.revoke("TOKEN");
    assertThat(send(session, "a.test/v1").get(0).reason()).isEqualTo(Reason.GRANT_ENDED);
    assertThat(asked).hasSize(1);
    assertThat(sandboxes.events(AuditEvent.Type.CREDENTIAL_USED)).isEmpty();
  }

  @Test
  void aRefusalIsRememberedAndToldWithItsReason() {
    approver = request -> Approval.deny("Use the mirror.");
    FakeSession session = sandboxes.open(spec.build());
    for (int i = 0; i < 2; i++) {
      Denial denial = send(session, "a.test/").get(0);
      assertThat(denial.reason()).isEqualTo(Reason.REFUSED);
      assertThat(denial.message()).contains("refused it. Do not try it again", "Use the mirror.");
    }
    assertThat(asked).hasSize(1);
  }

  @ParameterizedTest
  @CsvSource({"null,failed", "throws,failed", "slow,timeout"})
  void noAnswerIsADenialThatMayBeAskedAgain(String how, String recorded) {
    approver =
        request -> {
          if (how.equals("throws")) {
            throw new IOException("private words");
          } else if (how.equals("slow")) {
            sandboxes.clock().advance(ofSeconds(45));
            return Approval.forSession();
          }
          return null;
        };
    FakeSession session = sandboxes.open(spec.build());
    Denial denial = send(session, "a.test/").get(0);
    assertThat(denial.reason()).isEqualTo(Reason.UNANSWERED);
    assertThat(denial.message()).doesNotContain("private");
    assertThat(Thread.interrupted()).isFalse();
    assertThat(sandboxes.events(AuditEvent.Type.APPROVAL).get(0).details())
        .containsEntry("answer", recorded);
    assertThat(session.allowlist()).isEmpty();
    approver = request -> Approval.once();
    assertThat(send(session, "a.test/")).isEmpty();
  }

  @Test
  void aFloodOfNamesReachesTheApproverTenTimesAndThenTwiceAMinute() {
    approver = request -> Approval.deny();
    FakeSession session = sandboxes.open(spec.build());
    for (int i = 0; i < 50; i++) {
      assertThat(send(session, "n" + i + ".test/").get(0).reason())
          .isEqualTo(i < 10 ? Reason.REFUSED : Reason.LIMIT);
    }
    sandboxes.clock().advance(ofMinutes(1).plusSeconds(1));
    for (int i = 50; i < 60; i++) {
      send(session, "n" + i + ".test/");
    }
    assertThat(asked).hasSize(12);
  }

  @Test
  void theLimitCountsEveryQuestion() {
    approver = request -> Approval.once();
    FakeSession session = sandboxes.open(spec.askLimit(20).build());
    for (int i = 0; i < 20; i++) {
      assertThat(send(session, "a.test/")).isEmpty();
    }
    assertThat(send(session, "a.test/").get(0).message()).contains("has used its 20 questions");
  }

  @Test
  void lockDownSilencesTheApproverForGood() {
    FakeSession session = sandboxes.open(spec.build());
    assertThat(send(session, "a.test/")).isEmpty();
    assertThat(session.asksForApproval()).isTrue();
    session.lockDown();
    session.setAllowlist(List.of("b.test"));
    assertThat(send(session, "a.test/")).hasSize(1);
    assertThat(session.asksForApproval()).isFalse();
    assertThat(asked).hasSize(1);
  }

  @Test
  void aYesThatCannotBeRecordedGrantsNothing() {
    sandboxes =
        FakeSandboxes.builder()
            .audit(
                event -> {
                  if (event.type() == AuditEvent.Type.APPROVAL) {
                    throw new IllegalStateException("The disk is full");
                  }
                })
            .build();
    FakeSession session = sandboxes.open(spec.build());
    send(session, "a.test/");
    assertThat(sandboxes.events(AuditEvent.Type.CONNECTION))
        .noneMatch(event -> event.details().get("decision").equals("allowed"));
    assertThat(session.teardown()).isPresent();
  }

  @Test
  void theWorkloadsPathIsShownInertAndShort() {
    approver = request -> Approval.deny();
    send(sandboxes.open(spec.build()), "http://a.test/(safe)!'" + "x".repeat(2000));
    assertThat(asked.get(0).toString())
        .startsWith("GET http://a.test:80/%28safe%29%21%27xx")
        .endsWith("x (cut short)")
        .hasSizeLessThan(240);
  }
}
