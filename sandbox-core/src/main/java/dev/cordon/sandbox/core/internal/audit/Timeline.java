package dev.cordon.sandbox.core.internal.audit;

import dev.cordon.sandbox.internal.Text;
import java.util.Locale;
import java.util.Map;
import java.util.function.Consumer;
import java.util.regex.Pattern;
import java.util.stream.Collectors;

/**
 * Writes events for a person to read, one a line, under a heading wherever the session changes. No
 * text from a log can steer the terminal, or pass for another line or another detail.
 */
public final class Timeline {
  private static final Pattern PLAIN = Pattern.compile("[\\w@%+:,./|-]+");
  private static final Pattern BEYOND_MILLIS = Pattern.compile("(?<=\\.\\d{3})\\d{1,6}(?=Z)");

  private final Consumer<String> out;
  private String heading = "";

  public Timeline(Consumer<String> out) {
    this.out = out;
  }

  public void add(StoredEvent event) {
    String session = "Session " + word(event.sessionId()) + pairs(event.identity());
    if (!session.equals(heading)) {
      heading = session;
      out.accept(session);
    }
    String time = word(BEYOND_MILLIS.matcher(event.time()).replaceFirst(""));
    out.accept(
        String.format(
                Locale.ROOT,
                "  %-24s %5d  %-20s%s",
                time,
                event.sequence(),
                word(event.type()),
                pairs(event.details()))
            .stripTrailing());
  }

  private static String pairs(Map<String, String> pairs) {
    return pairs.entrySet().stream()
        .map(pair -> " " + word(pair.getKey()) + "=" + word(pair.getValue()))
        .collect(Collectors.joining());
  }

  private static String word(String text) {
    return PLAIN.matcher(text).matches()
        ? text
        : '"' + Text.printable(text.replace("\\", "\\\\").replace("\"", "\\\"")) + '"';
  }
}
