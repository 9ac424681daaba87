package dev.cordon.sandbox.core.internal.policy;

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonToken;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;

/** Builds the tree from Jackson's tokens. */
final class JsonTree {
  private static final JsonFactory JSON = new JsonFactory();
  private static final String TRAILING =
      "There is more after the end of the JSON object. Keep one policy to a file.";

  private final Path file;
  private final JsonParser parser;

  private JsonTree(Path file, JsonParser parser) {
    this.file = file;
    this.parser = parser;
  }

  static Node parse(Path file, String text) {
    try (JsonParser parser = JSON.createParser(text)) {
      return new JsonTree(file, parser).document();
    } catch (IOException e) {
      throw new UncheckedIOException("A string could not be opened or closed", e);
    }
  }

  private Node document() {
    String fault =
        "This is not valid JSON. Check the commas, brackets, double quotes and backslashes. JSON"
            + " has no comments, and no comma after a last item.";
    try {
      if (parser.nextToken() == null) {
        return new Node.Missing(new Place(file, 1));
      }
      Node root = node(1);
      fault = TRAILING;
      if (parser.nextToken() != null) {
        throw place().refusal(TRAILING);
      }
      return root;
    } catch (IOException e) {
      throw new Place(file, parser.currentLocation().getLineNr()).refusal(fault);
    }
  }

  private Node node(int depth) throws IOException {
    Place place = place();
    Node.requireShallow(place, depth);
    if (parser.hasToken(JsonToken.START_ARRAY)) {
      List<Node> items = new ArrayList<>();
      while (parser.nextToken() != JsonToken.END_ARRAY) {
        items.add(node(depth + 1));
      }
      return new Node.Sequence(place, items);
    }
    if (parser.hasToken(JsonToken.START_OBJECT)) {
      List<Node.Entry> entries = new ArrayList<>();
      while (parser.nextToken() != JsonToken.END_OBJECT) {
        Place keyPlace = place();
        String key = parser.currentName();
        parser.nextToken();
        entries.add(new Node.Entry(keyPlace, key, node(depth + 1)));
      }
      return new Node.Mapping(place, entries);
    }
    return parser.hasToken(JsonToken.VALUE_NULL)
        ? new Node.Missing(place)
        : new Node.Scalar(place, parser.getText(), false);
  }

  private Place place() {
    return new Place(file, parser.currentTokenLocation().getLineNr());
  }
}
