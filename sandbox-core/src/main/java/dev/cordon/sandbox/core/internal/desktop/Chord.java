package dev.cordon.sandbox.core.internal.desktop;

import dev.cordon.sandbox.internal.Require;
import dev.cordon.sandbox.internal.Text;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Keys that are down together, each as one character or as the name of an X keysym. */
record Chord(List<String> keys) {
  private static final int MOST_KEYS = 8;
  private static final int LONGEST = 200;
  private static final List<String> MODIFIERS = List.of("Shift_L", "Control_L", "Alt_L", "Super_L");
  private static final List<String> OF_SHORTCUTS = MODIFIERS.subList(1, MODIFIERS.size());

  /** The keys that type no character, under each name that models use, in lower case. */
  private static final Map<String, String> SILENT = new HashMap<>();

  static {
    Stream.concat(
            IntStream.rangeClosed(1, 24).mapToObj(number -> "F" + number),
            Stream.of(
                "Shift_L shift",
                "Control_L ctrl control",
                "Alt_L alt option",
                "Super_L super meta cmd command win windows",
                "Return enter",
                "Escape esc",
                "Tab",
                "BackSpace",
                "Delete del",
                "Insert",
                "Home",
                "End",
                "Page_Up pageup pgup prior",
                "Page_Down pagedown pgdn next",
                "Left arrowleft",
                "Right arrowright",
                "Up arrowup",
                "Down arrowdown",
                "Caps_Lock capslock",
                "Print printscreen",
                "Menu"))
        .map(names -> List.of(names.split(" ")))
        .forEach(names -> names.forEach(name -> SILENT.put(lower(name), names.get(0))));
  }

  static Chord parse(String given) {
    Require.that(
        Require.given(given, "A key").length() <= LONGEST, "That is too long to be a key's name.");
    // A plus is a key where a name should begin, as in ctrl++.
    String text = given.equals(" ") ? "space" : given.strip().replaceFirst("(^|\\+)\\+$", "$1plus");
    List<String> keys = Stream.of(text.split("\\+", -1)).map(Chord::key).toList();
    Require.that(keys.size() <= MOST_KEYS, "At most " + MOST_KEYS + " keys can be down at once.");
    // Models write CTRL+S for a shortcut that has no shift in it.
    return new Chord(
        keys.stream().anyMatch(OF_SHORTCUTS::contains)
            ? keys.stream().map(key -> key.matches("[A-Z]") ? lower(key) : key).toList()
            : keys);
  }

  static Chord held(String... names) {
    List<String> keys =
        Stream.of(names)
            .map(name -> SILENT.getOrDefault(lower(Require.given(name, "A key").strip()), ""))
            .distinct()
            .toList();
    Require.that(
        MODIFIERS.containsAll(keys), "Only shift, ctrl, alt and super can be held with the mouse.");
    return new Chord(keys);
  }

  private static String key(String given) {
    String name = given.strip();
    Require.that(
        name.matches("[A-Za-z0-9_]+|[^\\p{Cc}\\p{Cs}]"),
        Text.quote(name)
            + " is not a key. Give one character or a name such as Return, and join keys that are"
            + " pressed together with +, as in ctrl+s.");
    return name.equalsIgnoreCase("space") ? "space" : SILENT.getOrDefault(lower(name), name);
  }

  private static String lower(String name) {
    return name.toLowerCase(Locale.ROOT);
  }

  /** Hides each key that may type a character, unless it is the one key of a shortcut. */
  String forTheTrail() {
    boolean isShortcut =
        keys.stream().takeWhile(MODIFIERS::contains).anyMatch(OF_SHORTCUTS::contains)
            && keys.stream().filter(key -> !SILENT.containsValue(key)).count() == 1;
    return keys.stream()
        .map(
            key ->
                SILENT.containsValue(key) || (isShortcut && key.length() == 1)
                    ? key
                    : "(character)")
        .collect(Collectors.joining("+"));
  }
}
