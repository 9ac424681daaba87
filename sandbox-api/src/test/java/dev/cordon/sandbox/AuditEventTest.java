package dev.cordon.sandbox;

import static dev.cordon.sandbox.SampleEvents.event;
import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class AuditEventTest {
  private static String hash(AuditEvent event) {
    return event.toJson().replaceAll(".*\"hash\":\"(\\w{64})\".*", "$1");
  }

  @Test
  void aLineNamesTheIdentitySessionTimeSequenceAndFormat() {
    assertThat(event("SESSION_OPENED").toJson())
        .contains(
            "\"actor\":{\"app_name\":\"analyst\",\"session\":{\"uid\":\"sbx-1\"},\"user\":{\"name\":\"ada\"}}",
            "\"tags\":[{\"name\":\"team\",\"value\":\"risk\"}],\"tenant_uid\":\"acme\"",
            "\"correlation_uid\":\"sbx-1\",\"event_code\":\"SESSION_OPENED\",\"log_version\":\"1\"",
            "\"original_time\":\"2026-03-04T05:06:07.123456789Z\"",
            "\"time\":1772600767123",
            "\"sequence\":1,");
  }

  @Test
  void eachEventNamesTheHashOfTheOneBefore() {
    List<AuditEvent> events = SampleEvents.all();
    assertThat(events.get(0).toJson()).contains("\"previous_hash\":\"" + "0".repeat(64));
    assertThat(events.get(1).toJson()).contains("\"previous_hash\":\"" + hash(events.get(0)));
    assertThat(events.get(1).sequence()).isEqualTo(2);
  }

  @ParameterizedTest
  @CsvSource({
    "OPEN_REFUSED, 600203, Failure, Medium, Blocked",
    "SESSION_ENDED|reason=CLOSED|clean=true, 600204, Success, Informational, Logged",
    "SESSION_ENDED|reason=CLOSED|clean=false, 600204, Failure, High, Logged",
    "SESSION_ENDED|reason=PROTOCOL_VIOLATION|clean=true, 600204, Success, High, Logged",
    "COMMAND_ENDED|ending=EXITED|exitCode=0, 100702, Success, Informational, Logged",
    "COMMAND_ENDED|ending=EXITED|exitCode=1, 100702, Failure, Informational, Logged",
    "FILE_CALL|operation=move, 100105, Unknown, Informational, Logged",
    "FILE_OPENED|error=EROFS, 100114, Failure, Informational, Logged",
    "CONNECTION|decision=allowed, 400101, Success, Informational, Allowed",
    "CONNECTION_ATTEMPTED|decision=denied, 400105, Failure, Medium, Blocked",
    "CONNECTION_ATTEMPTED|decision=relayed|error=EINPROGRESS, 400101, Unknown, Informational,"
        + " Logged",
    "REQUEST|decision=denied|method=POST, 400206, Failure, Medium, Blocked",
    "LIMIT_HIT, 200401, New, Medium, Blocked",
    "EVENTS_DROPPED, 100899, Failure, High, Logged"
  })
  void theClassificationFollowsWhatHappened(
      String row, int typeUid, String status, String severity, String disposition) {
    assertThat(event(row).toJson())
        .contains(
            "\"type_uid\":" + typeUid,
            "\"status\":\"" + status,
            "\"severity\":\"" + severity,
            "\"disposition\":\"" + disposition);
  }

  @Test
  void detailsThatFitAreCopiedToOcsfAttributes() {
    assertThat(
            event("CONNECTION|host=example.com|address=192.0.2.1|port=443|bytesSent=7|pid=9")
                .toJson())
        .contains(
            "\"dst_endpoint\":{\"hostname\":\"example.com\",\"ip\":\"192.0.2.1\",\"port\":443}",
            "\"traffic\":{\"bytes_out\":7}",
            "\"process\":{\"pid\":9}");
  }

  @Test
  void detailsThatDoNotFitAreStillKept() {
    assertThat(event("CONNECTION|address=nowhere|port=70000|novel=x").toJson())
        .contains(
            "\"dst_endpoint\":{\"name\":\"nowhere\"}",
            "\"details\":{\"address\":\"nowhere\",\"novel\":\"x\",\"port\":\"70000\"}");
  }

  @Test
  void hostileTextBecomesPrintableAsciiWithNoLoneSurrogate() {
    assertThat(event("FILE_CALL|note=\n\033\u007f\u2028\"\ud83d\ude00\ud800\ufffd").toJson())
        .matches("[ -~]+")
        .contains("\\n\\u001b\\u007f\\u2028\\\"\\ud83d\\ude00\\ufffdd800\\ufffdfffd\"");
  }

  @Test
  void aRequestsTraceIsInOcsfsOwnFieldAndNoTraceLeavesNoMark() {
    String id = "5a".repeat(16);

    assertThat(SampleEvents.event("REQUEST|traceId=" + id).toJson())
        .contains("\"trace\":{\"uid\":\"" + id + "\"}", "\"security_control\",\"trace\"]");
    assertThat(SampleEvents.event("FILE_CALL|traceId=" + id).traceId()).contains(id);
    assertThat(SampleEvents.event("REQUEST|method=GET").toJson()).doesNotContain("trace");
  }
}
