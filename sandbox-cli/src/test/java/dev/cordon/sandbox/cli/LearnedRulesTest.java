package dev.cordon.sandbox.cli;

import static org.assertj.core.api.Assertions.assertThat;

import dev.cordon.sandbox.Denial;
import dev.cordon.sandbox.SandboxSpec;
import dev.cordon.sandbox.internal.EgressRequest;
import dev.cordon.sandbox.internal.EgressRule;
import dev.cordon.sandbox.internal.EgressRule.Scheme;
import dev.cordon.sandbox.internal.Host;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class LearnedRulesTest {
  private static final Host HOST = Host.parse("a.test");

  private LearnedRules learned = under();

  private static LearnedRules under(String... ceiling) {
    return new LearnedRules(
        SandboxSpec.builder().agent("a").allow("GET a.test/given").build(),
        EgressRule.parseAll(List.of(ceiling)));
  }

  /** Sends each request, with each number from 1 to 9 in the place of a {@code #}. */
  private List<String> learn(String requests) {
    for (String request : requests.split(" +& +", -1)) {
      for (int i = 1; i <= 9; i++) {
        String[] words = request.replace("#", "" + i).split(" ", -1);
        learned.sent(
            new EgressRequest(words[0], Scheme.HTTPS, HOST, 443, words[1]), words.length > 2);
      }
    }
    return learned.rules();
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          GET /given/x & GET /a/                      | GET a.test/a
          GET /a & HEAD /a & GET /a/b                 | GET,HEAD a.test/a
          GET /simple/p#/ & GET /files/#/x.whl        | GET a.test/files & GET a.test/simple
          GET /p#                                     | GET a.test
          GET /users/42                               | GET a.test/users/42
          PUT /jobs/170000000#/log                    | PUT a.test/jobs/*/log
          GET /b/0b9e6b1c-7f5e-4c1a-9d2e-3a4b5c6d7e8f | GET a.test/b/*
          GET /AbstractSingletonProxyFactory          | GET a.test/AbstractSingletonProxyFactory
          PUT /up/f#                                  | PUT a.test/up
          GET /@scope%2fname                          | GET a.test/@scope/name
          GET /debian/./Packages                      | GET a.test/debian
          GET /a/../b                                 | GET a.test
          POST /a disguised & GET /b                  | a.test
          """)
  void rulesAreAsNarrowAsASecondRunPermits(String requests, String rules) {
    assertThat(learn(requests)).containsExactly(rules.split(" & "));
  }

  @Test
  void noFolderStandsForWritesBelowItOrExceedsTheCeilingOrCoversARefusal() {
    learned = under("a.test/org", "a.test/docs", "a.test/capped/*");
    learned.denied(Denial.of(Denial.Reason.REFUSED, "a.test", "No.", "GET a.test/docs/private"));
    assertThat(learn("POST /org/r#.git/git-upload-pack & GET /capped/f# & GET /docs/f#"))
        .hasSize(27);
  }

  @Test
  void aLaterRefusalTakesAWildcardBack() {
    assertThat(learn("GET /jobs/1700000001")).containsExactly("GET a.test/jobs/*");
    learned.denied(Denial.of(Denial.Reason.REFUSED, "a.test", "No.", "GET a.test/jobs/1700000002"));
    assertThat(learned.rules()).containsExactly("GET a.test/jobs/1700000001");
  }

  @Test
  void noFloodOfDenialsHidesARefusal() {
    for (int i = 0; i < 1000; i++) {
      learned.denied(Denial.of(Denial.Reason.NOT_ALLOWED, "n" + i + ".test", "No.", "b.test"));
      learned.denied(Denial.of(Denial.Reason.REFUSED, "a.test", "No.", "GET a.test/again"));
    }
    Denial late = Denial.of(Denial.Reason.REFUSED, "a.test", "No.", "DELETE a.test/jobs/main");
    learned.denied(late);
    assertThat(learn("DELETE /jobs/1700000001")).containsExactly("DELETE a.test/jobs/1700000001");
    assertThat(learned.denials()).hasSize(101).contains(late);
  }

  @Test
  void aStarInARequestDoesNotTakeItsRulePastTheCeiling() {
    learned = under("a.test/v1/*/reports");
    assertThat(learn("POST /v1/*/reports")).containsExactly("POST a.test/v1/*/reports");
  }

  @Test
  void rawTcpIsLearnedByItsPort() {
    learned.connectedRaw(HOST, 5432);
    assertThat(learned.rules()).containsExactly("tcp://a.test:5432");
  }

  @Test
  void aFloodIsCutShortAndSaysSo() {
    for (int i = 0; i < 12_000; i++) {
      learned.connectedRaw(HOST, 1 + i);
    }
    assertThat(learned.rules()).hasSize(1000);
    assertThat(learned.isIncomplete()).isTrue();
  }
}
