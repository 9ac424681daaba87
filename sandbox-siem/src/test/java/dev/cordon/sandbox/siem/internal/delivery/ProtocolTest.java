package dev.cordon.sandbox.siem.internal.delivery;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.ObjectMapper;
import dev.cordon.sandbox.siem.internal.spool.Entry;
import java.io.IOException;
import java.util.List;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ProtocolTest {
  private static final ObjectMapper JSON = new ObjectMapper();

  @ParameterizedTest
  @CsvSource({
    "200, 0, ACCEPTED",
    "200, 24, ACCEPTED",
    "200, 17, MISCONFIGURED",
    "200, , MISCONFIGURED",
    "400, 6, SPLIT",
    "400, 15, SPLIT",
    "413, , SPLIT",
    "400, 7, MISCONFIGURED",
    "400, 10, MISCONFIGURED",
    "400, 21, MISCONFIGURED",
    "400, , MISCONFIGURED",
    "401, 3, MISCONFIGURED",
    "403, 4, MISCONFIGURED",
    "429, 26, LATER",
    "500, 8, LATER",
    "503, 9, LATER"
  })
  void splunksAnswerIsReadByItsStatusAndCode(int status, Integer code, Reply.Kind kind) {
    assertThat(new SplunkHec(null).judge(status, JSON.createObjectNode().put("code", code)).kind())
        .isEqualTo(kind);
  }

  @ParameterizedTest
  @CsvSource({
    "200, {}, ACCEPTED",
    "204, {}, ACCEPTED",
    "200, {\"partialSuccess\":{\"errorMessage\":\"a warning\"}}, ACCEPTED",
    "200, {\"partialSuccess\":{\"rejectedLogRecords\":1}}, REFUSED",
    "400, {}, SPLIT",
    "413, {}, SPLIT",
    "500, {}, REFUSED",
    "401, {}, MISCONFIGURED",
    "404, {}, MISCONFIGURED",
    "429, {}, LATER",
    "502, {}, LATER",
    "503, {}, LATER",
    "504, {}, LATER"
  })
  void otlpsAnswerIsReadByItsStatusAndPartialSuccess(int status, String body, Reply.Kind kind)
      throws IOException {
    assertThat(new Otlp().judge(status, JSON.readTree(body)).kind()).isEqualTo(kind);
  }

  @ParameterizedTest
  @CsvSource({
    "4bf92f3577b34da6a3ce929d0e0e4736, 4bf92f3577b34da6a3ce929d0e0e4736",
    "a3ce929d0e0e4736, 0000000000000000a3ce929d0e0e4736",
    "not an id, ''"
  })
  void anOtlpRecordHasTheEventsTraceId(String given, String sent) throws IOException {
    String line = "{\"unmapped\":{\"details\":{\"traceId\":\"" + given + "\"}}}";

    String request = new Otlp().encode(List.of(new Entry(line, JSON.readTree(line), 0)));

    assertThat(
            JSON.readTree(request).at("/resourceLogs/0/scopeLogs/0/logRecords/0/traceId").asText())
        .isEqualTo(sent);
  }
}
