package dev.cordon.sandbox.core.internal.policy;

import java.io.StringReader;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.yaml.snakeyaml.Yaml;
import org.yaml.snakeyaml.error.Mark;
import org.yaml.snakeyaml.error.MarkedYAMLException;
import org.yaml.snakeyaml.events.AliasEvent;
import org.yaml.snakeyaml.events.CollectionStartEvent;
import org.yaml.snakeyaml.events.Event;
import org.yaml.snakeyaml.events.NodeEvent;
import org.yaml.snakeyaml.events.ScalarEvent;

/**
 * Builds the tree from SnakeYAML's events. No object is ever constructed from the file, and the
 * features by which one line changes the meaning of another are refused.
 */
final class YamlTree {
  private static final Set<String> NULLS = Set.of("", "~", "null", "Null", "NULL");
  private static final String ALIAS =
      "YAML reads a leading * as an alias, and a policy has none. Put a wildcard rule in quotes,"
          + " as in \"*.example.com\", or write the value out.";
  private static final String TAG =
      "YAML reads a leading ! as a tag, and a policy has none. Remove it, or quote the value.";

  // Text copied from a web page has these in its indentation, or after a dash or a key.
  private static final Pattern NO_BREAK_SPACE =
      Pattern.compile("(?m)^[ -]*+(?:[\\w.-]++(?::|(?=\\u00a0:)))?\\u00a0");

  private final Path file;
  private final Iterator<Event> events;
  private int line = 1;

  private YamlTree(Path file, String text) {
    this.file = file;
    events = new Yaml().parse(new StringReader(text)).iterator();
  }

  static Node parse(Path file, String text) {
    Matcher space = NO_BREAK_SPACE.matcher(text);
    if (space.find()) {
      throw SourceText.placeOf(file, text, space.start())
          .refusal("YAML does not take a no-break space (U+00A0) for a space. Type it again.");
    }
    return new YamlTree(file, text).document();
  }

  private Node document() {
    next();
    if (next().is(Event.ID.StreamEnd)) {
      return new Node.Missing(new Place(file, 1));
    }
    Node root = node(next(), 1, false);
    next();
    Event after = next();
    place(after.getStartMark())
        .require(
            after.is(Event.ID.StreamEnd),
            "A second YAML document starts here. Remove the \"---\" and keep one policy to a"
                + " file.");
    return root;
  }

  private Node node(Event event, int depth, boolean afterBareComma) {
    Place place = place(event.getStartMark());
    Node.requireShallow(place, depth);
    place.require(!(event instanceof AliasEvent), ALIAS);
    place.require(
        ((NodeEvent) event).getAnchor() == null,
        "YAML reads a leading & as an anchor, and a policy has none. Write each value out.");
    if (event instanceof ScalarEvent scalar) {
      place.require(scalar.getTag() == null, TAG);
      return scalar.isPlain() && NULLS.contains(scalar.getValue())
          ? new Node.Missing(place)
          : new Node.Scalar(place, scalar.getValue(), afterBareComma);
    }
    place.require(((CollectionStartEvent) event).getTag() == null, TAG);
    return event.is(Event.ID.SequenceStart) ? sequence(place, depth) : mapping(place, depth);
  }

  private Node sequence(Place place, int depth) {
    List<Node> items = new ArrayList<>();
    int lastPlainEnd = Integer.MIN_VALUE;
    for (Event item = next(); !item.is(Event.ID.SequenceEnd); item = next()) {
      boolean plain = item instanceof ScalarEvent scalar && scalar.isPlain();
      items.add(node(item, depth + 1, plain && item.getStartMark().getIndex() == lastPlainEnd + 1));
      lastPlainEnd = plain ? item.getEndMark().getIndex() : Integer.MIN_VALUE;
    }
    return new Node.Sequence(place, items);
  }

  private Node mapping(Place place, int depth) {
    List<Node.Entry> entries = new ArrayList<>();
    for (Event start = next(); !start.is(Event.ID.MappingEnd); start = next()) {
      if (!(node(start, depth + 1, false) instanceof Node.Scalar key)) {
        throw place(start.getStartMark()).refusal("A key must be a name. Write \"name: value\".");
      }
      key.place()
          .require(!key.text().equals("<<"), "A policy has no merge keys. Write each key out.");
      entries.add(new Node.Entry(key.place(), key.text(), node(next(), depth + 1, false)));
    }
    return new Node.Mapping(place, entries);
  }

  private Event next() {
    try {
      Event event = events.next();
      line = place(event.getEndMark()).line();
      return event;
    } catch (MarkedYAMLException e) {
      String context = String.valueOf(e.getContext());
      // An open quote or a missing colon is noticed lines after the mistake.
      boolean startsEarlier = context.contains("scanning") && e.getContextMark() != null;
      Mark mark = startsEarlier ? e.getContextMark() : e.getProblemMark();
      throw (mark == null ? new Place(file, line) : place(mark)).refusal(cure(context, e));
    } catch (RuntimeException e) {
      // The scanner lets a few other exceptions out, such as for an escape that overflows.
      throw new Place(file, line).refusal("This is not valid YAML. Check the text from here on.");
    }
  }

  private String cure(String context, MarkedYAMLException e) {
    if (context.contains("alias")) {
      return ALIAS;
    }
    if (String.valueOf(e.getProblem()).contains("(TAB)")) {
      return "YAML does not allow a tab here. Use spaces.";
    }
    if (context.contains("double-quoted")) {
      return "This is not valid YAML. Close the quotes, and write a backslash in them as \\\\.";
    }
    if (context.contains("quoted")) {
      return "This is not valid YAML. Close the quotes.";
    }
    if (context.contains("flow") && e.getContextMark() != null) {
      return "This is not valid YAML. Check the brackets and commas from line "
          + place(e.getContextMark()).line()
          + " on, and put quotes around values that hold any of [ ] { } , ? or :.";
    }
    return "This is not valid YAML. Check the indentation, write \"key: value\" with a space, and"
        + " put quotes around values that hold punctuation.";
  }

  private Place place(Mark mark) {
    return new Place(file, mark.getLine() + 1);
  }
}
