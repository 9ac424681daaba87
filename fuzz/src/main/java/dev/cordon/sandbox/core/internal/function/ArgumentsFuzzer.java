package dev.cordon.sandbox.core.internal.function;

import static dev.cordon.fuzz.Oracle.check;
import static dev.cordon.fuzz.Oracle.same;
import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import dev.cordon.sandbox.HostFunction;
import dev.cordon.sandbox.core.internal.HeapBudget;
import java.io.IOException;
import java.util.List;
import java.util.stream.Stream;

/** Takes a call's arguments, and reads what passes as a handler with a lenient parser would. */
public final class ArgumentsFuzzer {
  private static final ObjectMapper LENIENT = new ObjectMapper();
  private static final Schema SCHEMA =
      Schema.of(
          HostFunction.of(
              "f",
              "",
              """
              {"properties": {
                "n": {"type": "integer", "minimum": 0, "maximum": 9},
                "x": {"type": "number", "exclusiveMaximum": 1},
                "s": {"type": "string", "pattern": "^[a-z]+$"},
                "u": {"uniqueItems": true}}}
              """,
              call -> "null"));

  private ArgumentsFuzzer() {}

  public static void fuzzerTestOneInput(byte[] input) throws IOException {
    String text;
    try {
      text = JsonText.arguments(input, effort(input));
      SCHEMA.check(text, effort(input));
    } catch (Refusal refusal) {
      same(Reply.Status.INVALID, refusal.status, "bad arguments are called invalid");
      return;
    }
    same(
        text, JsonText.arguments(text.getBytes(UTF_8), effort(input)), "the text is a normal form");
    check(JsonText.result(text).indexOf('\n') < 0, "a result is one line");
    JsonNode seen = LENIENT.readTree(text);
    check(!seen.has("n") || seen.get("n").toString().matches("[0-9]"), "an integer is in range");
    check(!seen.has("x") || seen.get("x").doubleValue() < 1, "a double is in range");
    check(!seen.has("s") || seen.get("s").textValue().matches("[a-z]+"), "a pattern holds");
    JsonNode items = seen.path("u");
    check(
        !items.isArray() || items.size() < 2 || !items.get(0).equals(items.get(1)), "items differ");
  }

  private static Effort effort(byte[] input) {
    return new Effort(new HeapBudget(Long.MAX_VALUE).open(), input.length);
  }

  public static List<byte[]> seeds() {
    return Stream.of(
            "{\"n\": 7.0, \"x\": 0.99999999999999999999, \"s\": \"abc\\n\"}",
            "{\"n\": 1e0, \"x\": -1e300, \"s\": \"\\u0061\", \"u\": [{\"a\": 1}, {\"a\": 1.5},"
                + " null]}",
            "{\"n\": 1, \"n\": 99}",
            "{\"u\": [\"\\ud83d\\ude00\", [true], 9223372036854775807]}")
        .map(seed -> seed.getBytes(UTF_8))
        .toList();
  }
}
