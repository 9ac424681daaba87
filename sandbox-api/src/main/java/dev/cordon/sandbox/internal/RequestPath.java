package dev.cordon.sandbox.internal;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.net.URLDecoder;
import java.text.Normalizer;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/**
 * Splits a URL's path into the segments that rules match.
 *
 * <p>The gateway never rewrites a path: what was matched is what is sent. So a path that some
 * server might resolve to another place has no segments at all, and matches no path rule. A segment
 * may hold an escaped slash, if the parts that some servers split it into all lead downwards.
 */
public final class RequestPath {
  private static final Pattern WIRE_FORM = Pattern.compile("/[\\x21-\\x7e&&[^#?\\\\]]*");
  private static final Pattern BROKEN_ESCAPE = Pattern.compile("%(?![0-9A-Fa-f]{2})");

  // Separators, bytes that were not UTF-8, and escapes that a second decoding would open up.
  private static final Pattern UNSAFE =
      Pattern.compile("[/\\\\\\p{Cc}\ufffd]|%(?:[0-9A-Fa-f]{2}|[uU][0-9A-Fa-f]{4})");

  // Servers variously drop ";parameters" and trailing dots or spaces before they resolve "..",
  // and a proxy that decodes turns "?" and "#" into the end of the path.
  private static final Pattern EMPTY_OR_DOTS = Pattern.compile("[. +]*([;?#].*)?", Pattern.DOTALL);

  // In a decoded segment: a slash that was escaped once, or twice for a server that decodes twice.
  private static final Pattern SLASH = Pattern.compile("/|%2[fF]");

  private static final Pattern TERMINATOR = Pattern.compile("[;?#]|" + SLASH);

  private static final Pattern SCOPED_PACKAGE =
      Pattern.compile("(.*/@\\w[\\w.-]*)%2[fF](\\w[\\w.-]*)");

  private RequestPath() {}

  /**
   * Returns the segments of a path that ends in npm's {@code @scope%2fname}, with scope and name as
   * two. Neither can be dots or hold an escape, so no reading of it leaves the folder before it.
   */
  static Optional<List<String>> segmentsOfScopedPackage(String path) {
    Matcher parts = SCOPED_PACKAGE.matcher(path);
    return parts.matches() ? segments(parts.group(1) + "/" + parts.group(2)) : Optional.empty();
  }

  /**
   * Returns the segments before the first {@code /./}, which apt sends to a flat repository.
   * Whether a server drops that or not, the path stays below them.
   */
  static Optional<List<String>> segmentsBeforeADot(String path) {
    int dot = path.indexOf("/./");
    return dot > 0 && segments(path.replaceAll("/\\.(?=/)", "")).isPresent()
        ? segments(path.substring(0, dot))
        : Optional.empty();
  }

  /**
   * Returns whether some server would ignore or shift the segments that follow this decoded one.
   */
  static boolean mayDisplaceTheRest(String segment) {
    return TERMINATOR.matcher(Normalizer.normalize(segment, Normalizer.Form.NFKC)).find();
  }

  /** Returns the segments under which a rule could name this path. */
  public static Optional<List<String>> nameable(String path) {
    return segmentsOfScopedPackage(path)
        .or(() -> segments(path))
        .or(() -> segmentsBeforeADot(path));
  }

  /** Returns the decoded segments of a path without its query, unless it is ambiguous. */
  public static Optional<List<String>> segments(String path) {
    if (!WIRE_FORM.matcher(path).matches() || BROKEN_ESCAPE.matcher(path).find()) {
      return Optional.empty();
    }
    String[] parts = path.substring(1).split("/", -1);
    List<String> segments = new ArrayList<>();
    for (int i = 0; i < parts.length; i++) {
      if (i == parts.length - 1 && parts[i].isEmpty()) {
        break;
      }
      String segment = URLDecoder.decode(parts[i].replace("+", "%2B"), UTF_8);
      String[] pieces = SLASH.split(segment, -1);
      // A slash in front would make it an absolute path to a server that joins it to a folder.
      if (pieces[0].isEmpty() || !Stream.of(pieces).allMatch(p -> p.isEmpty() || leadsDown(p))) {
        return Optional.empty();
      }
      segments.add(segment);
    }
    return Optional.of(List.copyOf(segments));
  }

  private static boolean leadsDown(String piece) {
    String folded = Normalizer.normalize(piece, Normalizer.Form.NFKC);
    return !UNSAFE.matcher(folded).find() && !EMPTY_OR_DOTS.matcher(folded).matches();
  }
}
