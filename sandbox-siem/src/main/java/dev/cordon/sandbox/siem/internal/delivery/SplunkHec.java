package dev.cordon.sandbox.siem.internal.delivery;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import com.fasterxml.jackson.databind.util.RawValue;
import dev.cordon.sandbox.siem.internal.spool.Entry;
import java.math.BigDecimal;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Splunk's HTTP Event Collector, at its endpoint for JSON events. */
public final class SplunkHec extends Protocol {
  /** Success, and two warnings that a queue is filling up. */
  private static final Set<Integer> TAKEN = Set.of(0, 24, 25);

  /** The other codes that come with status 400 are about the token, the index or the channel. */
  private static final Set<Integer> BAD_EVENT = Set.of(5, 6, 12, 13, 15);

  private final @Nullable String index;

  public SplunkHec(@Nullable String index) {
    this.index = index;
  }

  @Override
  String defaultPath() {
    return "/services/collector/event";
  }

  @Override
  String encode(List<Entry> batch) {
    StringBuilder body = new StringBuilder();
    for (Entry entry : batch) {
      ObjectNode envelope = JsonNodeFactory.instance.objectNode();
      envelope.putRawValue(
          "time", new RawValue(BigDecimal.valueOf(entry.millis(), 3).toPlainString()));
      envelope.put("source", "cordon").put("sourcetype", "cordon:ocsf");
      if (index != null) {
        envelope.put("index", index);
      }
      body.append(envelope.putRawValue("event", new RawValue(entry.line()))).append('\n');
    }
    return body.toString();
  }

  @Override
  Reply judge(int status, JsonNode body) {
    int code = body.path("code").asInt(-1);
    if (status / 100 == 2 && TAKEN.contains(code)) {
      return Reply.ACCEPTED;
    }
    String answer = "Status " + status + (code < 0 ? "" : ", HEC code " + code) + ".";
    // Splunk may have indexed the events before a bad one. Skipping them would lose them wherever a
    // collector refuses the whole batch, so they are sent again.
    if (status == 413 || (status == 400 && BAD_EVENT.contains(code))) {
      return new Reply(Reply.Kind.SPLIT, answer);
    }
    if (status == 408 || status == 429 || status >= 500) {
      return new Reply(Reply.Kind.LATER, answer);
    }
    return new Reply(
        status == 403 && code < 0 ? Reply.Kind.FORBIDDEN : Reply.Kind.MISCONFIGURED,
        answer + " " + cure(code));
  }

  private static String cure(int code) {
    return switch (code) {
      case 1, 2, 3, 4, 21, 22 -> "Check that the token is right and enabled.";
      case 7 -> "Name an index that the token may write to.";
      case 10, 11 -> "Switch indexer acknowledgment off for the token.";
      default -> "Check the URL and the token.";
    };
  }
}
