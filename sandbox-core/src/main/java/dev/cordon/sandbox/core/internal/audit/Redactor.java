package dev.cordon.sandbox.core.internal.audit;

import com.fasterxml.jackson.core.io.JsonStringEncoder;
import dev.cordon.sandbox.internal.Text;
import java.util.Collection;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Supplier;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** Takes out of an event's details what no log may hold, and caps them, as each key asks. */
public final class Redactor {
  public static final int LONGEST = 8192;

  // A shorter value says nothing, and would be found everywhere.
  private static final int SHORTEST_VALUE = 4;
  private static final int MOST_VALUES = 256;

  private static final Pattern QUERY =
      Pattern.compile(
          "(://[^\\s?'\"/]{0,300}+(?:/(?!/)[^\\s?'\":]{0,2048}+)?)\\?[^\\s'\"]++|(?<=[\\w/\\]})])\\?[\\w.%\\[\\]-]{1,64}+=[^\\s'\"]*+");
  // The second form is a password with a slash in it, which a port and a path must not pass for.
  private static final Pattern USER =
      Pattern.compile(
          "://(?:[^\\s/'\"]{1,512}|[^\\s/:'\"]{0,256}+:(?!\\d{1,5}/)[^\\s@'\"]{1,256}+)@");

  private final boolean hashesOnly;
  private final List<Supplier<? extends Collection<String>>> secrets = new CopyOnWriteArrayList<>();
  private final Map<String, String> lasting = new HashMap<>();
  private final Map<String, String> passing = new LinkedHashMap<>();
  private volatile List<Map.Entry<String, String>> nameByValue = List.of();

  public Redactor(boolean hashesOnly) {
    this.hashesOnly = hashesOnly;
  }

  /** Hides whatever these give at the time of each event. */
  public void hideSecrets(Supplier<? extends Collection<String>> forms) {
    secrets.add(forms);
  }

  /** Writes the session's variables by name from now on, in place of their values. */
  public void hideForGood(Map<String, String> variables) {
    hide(variables, lasting);
  }

  /** Does the same for one command's variables, until many newer ones have taken their place. */
  public void hideForNow(Map<String, String> variables) {
    hide(variables, passing);
  }

  private synchronized void hide(Map<String, String> variables, Map<String, String> kept) {
    variables.forEach(
        (name, value) -> {
          if (value.length() >= SHORTEST_VALUE) {
            kept.remove(value);
            kept.put(value, name);
            kept.put(Text.inSingleQuotes(value), name);
            kept.put(new String(JsonStringEncoder.getInstance().quoteAsString(value)), name);
          }
        });
    while (passing.size() > Math.max(MOST_VALUES, 3 * variables.size())) {
      passing.remove(passing.keySet().iterator().next());
    }
    // The longest first, or a value that holds another would be only partly hidden.
    nameByValue =
        Stream.concat(lasting.entrySet().stream(), passing.entrySet().stream())
            .map(entry -> Map.entry(entry.getKey(), entry.getValue()))
            .sorted(Comparator.comparingInt(entry -> -entry.getKey().length()))
            .toList();
  }

  /** Returns whether the log holds what the workload runs, and not only its hash. */
  public boolean keepsText() {
    return !hashesOnly;
  }

  /** Takes the grants' secrets out of text that is on its way into the sandbox. */
  public String withoutSecrets(String given) {
    return withoutSecrets(given, false);
  }

  private String withoutSecrets(String given, boolean hasHosts) {
    String text = given;
    for (Supplier<? extends Collection<String>> forms : secrets) {
      for (String form : forms.get()) {
        text = replace(text, form, "[secret]", hasHosts);
      }
    }
    return text;
  }

  /** Returns the details as a log may hold them. */
  public Map<String, String> redact(Details given) {
    Map<String, String> details = new LinkedHashMap<>();
    given
        .texts()
        .forEach(
            (key, raw) -> {
              if (key.redaction() == Key.Redaction.NONE) {
                details.put(key.name(), raw);
                return;
              }
              String text = withoutQueries(withoutKnown(raw, key));
              boolean program = key.redaction() == Key.Redaction.PROGRAM;
              if (!program || !hashesOnly) {
                details.put(key.name(), cap(text));
              }
              if (program) {
                // Of the text less its secrets, or a weak one could be found by trying.
                details.put("sha256", Text.sha256(text));
                details.put("length", Integer.toString(text.length()));
              }
            });
    return details;
  }

  private String withoutKnown(String given, Key<?> key) {
    boolean hasHosts = key.redaction() == Key.Redaction.HOSTS;
    String text = withoutSecrets(given, hasHosts);
    for (Map.Entry<String, String> variable : nameByValue) {
      // Where a connection went must stay readable, though a variable may name the same host.
      if (!key.equals(Keys.HOST) || !given.equalsIgnoreCase(variable.getKey())) {
        text = replace(text, variable.getKey(), "[$" + variable.getValue() + "]", hasHosts);
      }
    }
    return text;
  }

  /** Host names reach the trail in lower case. */
  private static String replace(String text, String hidden, String shown, boolean hasHosts) {
    String rest = text.replace(hidden, shown);
    return hasHosts ? rest.replace(hidden.toLowerCase(Locale.ROOT), shown) : rest;
  }

  private static String cap(String text) {
    if (text.length() <= LONGEST) {
      return text;
    }
    return text.substring(
        0, Character.isHighSurrogate(text.charAt(LONGEST - 1)) ? LONGEST - 1 : LONGEST);
  }

  private static String withoutQueries(String text) {
    String rest = text.indexOf('@') < 0 ? text : USER.matcher(text).replaceAll("://[user]@");
    return rest.indexOf('?') < 0 ? rest : QUERY.matcher(rest).replaceAll("$1?[query]");
  }
}
