package dev.cordon.sandbox.core;

import dev.cordon.sandbox.AuditEvent;
import dev.cordon.sandbox.AuditSink;
import dev.cordon.sandbox.SandboxException;
import dev.cordon.sandbox.internal.Require;
import dev.cordon.sandbox.internal.Text;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Logs each event's {@link AuditEvent#toJson() line} at {@code INFO}.
 *
 * <p>A logger that is switched off would discard the trail, so this sink fails instead, which ends
 * the session. It cannot see what filters and appenders do with a line afterwards.
 */
public final class Slf4jAuditSink implements AuditSink {
  private final Logger logger;

  Slf4jAuditSink(Logger logger) {
    this.logger = logger;
    requireEnabled(SandboxException.Code.INVALID_ARGUMENT);
  }

  /**
   * Returns a sink for the logger of that name, such as {@code "audit"}.
   *
   * @throws SandboxException if the logger has {@code INFO} switched off
   */
  public static Slf4jAuditSink to(String loggerName) {
    return new Slf4jAuditSink(LoggerFactory.getLogger(Require.name(loggerName, "A logger's name")));
  }

  @Override
  public void record(AuditEvent event) {
    requireEnabled(SandboxException.Code.IO_FAILED);
    logger.info("{}", event.toJson());
  }

  private void requireEnabled(SandboxException.Code code) {
    if (!logger.isInfoEnabled()) {
      throw new SandboxException(
          code,
          "The logger "
              + Text.quote(logger.getName())
              + " would discard audit events. Add an SLF4J provider, and enable INFO for it.");
    }
  }
}
