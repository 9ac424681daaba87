package dev.cordon.sandbox.tools;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.cordon.sandbox.internal.Text;
import java.util.ArrayList;
import java.util.List;
import java.util.StringJoiner;
import java.util.function.IntFunction;
import org.jspecify.annotations.Nullable;

/**
 * Cuts sections to fit a budget together. Short ones stay whole and long ones share the rest, so
 * that a flood of output cannot push out an error or a denial.
 */
final class TokenBudget {
  // Cautious for prose, and about right for numbers, code and most scripts.
  static final int BYTES_A_TOKEN = 3;
  static final String NOTICE = "[notice] ";
  private static final int LONGEST_MARKER = 36;

  /**
   * A part of a result. One with {@code more} is cut after a whole line, and then says how to go on
   * from that many lines. Any other loses its middle.
   */
  record Section(String heading, String body, @Nullable IntFunction<String> more) {
    Section(String heading, String body) {
      this(heading, body, null);
    }
  }

  private TokenBudget() {}

  /** Adds the advice if a section has to lose its middle. */
  static String fit(List<Section> sections, int tokens, String advice) {
    List<byte[]> bodies = sections.stream().map(section -> section.body.getBytes(UTF_8)).toList();
    long room =
        (long) tokens * BYTES_A_TOKEN
            - sections.stream().mapToInt(section -> section.heading.length() + 1).sum();
    long share = room;
    int[] sizes = bodies.stream().mapToInt(body -> body.length).sorted().toArray();
    for (int i = 0; i < sizes.length; i++) {
      share = room / (sizes.length - i);
      if (sizes[i] > share) {
        break;
      }
      room -= sizes[i];
    }
    StringJoiner text = new StringJoiner("\n");
    for (int i = 0; i < sections.size(); i++) {
      Section section = sections.get(i);
      byte[] body = bodies.get(i);
      IntFunction<String> more = section.more;
      if (body.length <= share) {
        text.add(section.heading + section.body);
      } else if (more != null) {
        text.add(section.heading + page(body, (int) share, more));
      } else if (advice.isEmpty()) {
        text.add(section.heading + cut(body, (int) share));
      } else {
        List<Section> advised = new ArrayList<>(sections);
        // The status stays last.
        advised.add(i + 1, new Section(NOTICE, advice));
        return fit(advised, tokens, "");
      }
    }
    return text.toString();
  }

  private static String page(byte[] body, int room, IntFunction<String> more) {
    int reserved = Math.max(more.apply(0).length(), more.apply(1).length()) + NOTICE.length() + 24;
    int end = Math.max(0, room - reserved);
    int lines = 0;
    int afterLast = 0;
    for (int at = 0; at < end; at++) {
      if (body[at] == '\n') {
        lines++;
        afterLast = at + 1;
      }
    }
    while (end > 0 && Text.continues(body[end])) {
      end--;
    }
    String shown =
        lines > 0 ? new String(body, 0, afterLast, UTF_8) : new String(body, 0, end, UTF_8) + "\n";
    return shown + NOTICE + more.apply(lines);
  }

  /** Keeps the head and the tail, and cuts between characters. */
  private static String cut(byte[] body, int room) {
    int head = Math.max(0, (room - LONGEST_MARKER) / 2);
    int tail = body.length - head;
    while (head > 0 && Text.continues(body[head])) {
      head--;
    }
    while (tail < body.length && Text.continues(body[tail])) {
      tail++;
    }
    return new String(body, 0, head, UTF_8)
        + "\n[... "
        + (tail - head)
        + " bytes cut ...]\n"
        + new String(body, tail, body.length - tail, UTF_8);
  }
}
