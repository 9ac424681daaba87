package dev.cordon.sandbox;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.cordon.sandbox.AuditEvent.Type;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

@Tag("slow")
class OcsfSchemaTest {
  private static final Path PYTHON = Path.of("../.tools/bin/python");
  private static final List<String> ODD_VALUES =
      List.of(
          "",
          "\ud800",
          "\0\n\033\u2028\"\\",
          "-1",
          "65536",
          "99999999999999999999",
          "1.5",
          "not a host!",
          "1.2.3.999",
          "01.2.3.4",
          "1234567",
          ":::",
          "::ffff:1.2.3.4",
          "fe80::1%eth0",
          "2001:DB8::1",
          "1:2:3:4:5:6:7::",
          "00001::");

  private record Verdict(int exitCode, String output) {}

  @TempDir Path folder;

  private Verdict validate(List<String> lines) throws Exception {
    assertThat(PYTHON).as("the Python tools that bin/check installs").exists();
    Path file = Files.write(folder.resolve("events.jsonl"), lines);
    Process process =
        new ProcessBuilder(PYTHON.toString(), "src/test/python/validate_ocsf.py", file.toString())
            .redirectErrorStream(true)
            .start();
    String output = new String(process.getInputStream().readAllBytes(), UTF_8);
    return new Verdict(process.waitFor(), output);
  }

  @Test
  void everyTypeIsValidWithUsualMissingAndOddDetails() throws Exception {
    List<AuditEvent> usual = SampleEvents.all();
    assertThat(usual).extracting(AuditEvent::type).contains(Type.values());
    List<AuditEvent> events = new ArrayList<>(usual);
    usual.forEach(event -> events.add(event.signed(hash -> "v1:" + hash)));
    Identity bare = new Identity("\udc00", null, null, Map.of("", ""));
    for (Type type : Type.values()) {
      events.add(AuditEvent.of(type, "", bare, 1, Instant.MAX, Map.of()));
      for (String odd : ODD_VALUES) {
        Map<String, String> details = new HashMap<>(Map.of(odd, odd, "sha256", odd));
        usual.forEach(event -> event.details().keySet().forEach(key -> details.put(key, odd)));
        events.add(AuditEvent.of(type, odd, bare, 1, Instant.MIN, details));
      }
    }
    for (String method : "CONNECT DELETE HEAD OPTIONS POST PUT TRACE PATCH get".split(" ")) {
      events.add(SampleEvents.event("REQUEST|method=" + method));
    }
    for (Type type : Type.values()) {
      events.add(SampleEvents.event(type + "|traceId=" + "5a".repeat(16)));
    }
    assertThat(validate(events.stream().map(AuditEvent::toJson).toList()))
        .isEqualTo(new Verdict(0, events.size() + " events, 0 invalid\n"));
  }

  @Test
  void theValidatorRejectsBadEvents() throws Exception {
    String good = SampleEvents.event("CONNECTION|host=192.0.2.1|port=443").toJson();
    Verdict verdict =
        validate(
            List.of(
                good,
                good.replace("\"port\":443", "\"port\":70000"),
                good.replace("\"severity_id\":1,", ""),
                good.replace("\"ip\":\"192.0.2.1\"", "\"ip\":\"nowhere\""),
                good.replace("\"device\":", "\"gadget\":"),
                good.replace("\"Open\"", "\"Close\""),
                good.replace("400101", "400102"),
                good.substring(1)));
    assertThat(verdict.exitCode).isEqualTo(1);
    assertThat(verdict.output).endsWith("8 events, 7 invalid\n").doesNotContain("events.jsonl:1:");
  }
}
