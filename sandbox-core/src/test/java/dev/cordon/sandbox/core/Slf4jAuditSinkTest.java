package dev.cordon.sandbox.core;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.cordon.sandbox.AuditEvent;
import dev.cordon.sandbox.AuditSink;
import dev.cordon.sandbox.SandboxSpec;
import java.time.Instant;
import java.util.ArrayDeque;
import java.util.Map;
import java.util.Queue;
import org.junit.jupiter.api.Test;
import org.slf4j.event.Level;
import org.slf4j.event.SubstituteLoggingEvent;
import org.slf4j.helpers.MessageFormatter;
import org.slf4j.helpers.NOPLogger;
import org.slf4j.helpers.SubstituteLogger;

class Slf4jAuditSinkTest {
  private final Queue<SubstituteLoggingEvent> logged = new ArrayDeque<>();
  private final SubstituteLogger logger = new SubstituteLogger("audit", logged, false);
  private final AuditEvent event =
      AuditEvent.of(
          AuditEvent.Type.FILE_CALL,
          "sbx-1",
          SandboxSpec.builder().agent("a").build().identity(),
          1,
          Instant.EPOCH,
          Map.of("path", "\\{}\n"));

  @Test
  void theMessageIsTheEventsLine() {
    new Slf4jAuditSink(logger).record(event);
    SubstituteLoggingEvent only = logged.remove();
    assertThat(only.getLevel()).isEqualTo(Level.INFO);
    assertThat(MessageFormatter.basicArrayFormat(only.getMessage(), only.getArgumentArray()))
        .isEqualTo(event.toJson());
  }

  @Test
  void aLoggerThatIsSwitchedOffFailsInsteadOfDiscarding() {
    AuditSink sink = new Slf4jAuditSink(logger);
    logger.setDelegate(NOPLogger.NOP_LOGGER);
    assertThatThrownBy(() -> sink.record(event)).hasMessageContaining("enable INFO");
    assertThatThrownBy(() -> new Slf4jAuditSink(logger)).hasMessageContaining("enable INFO");
  }
}
