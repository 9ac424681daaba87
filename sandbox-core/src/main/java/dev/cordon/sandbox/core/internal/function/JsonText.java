package dev.cordon.sandbox.core.internal.function;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonGenerator;
import com.fasterxml.jackson.core.JsonParseException;
import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.core.JsonToken;
import com.fasterxml.jackson.core.StreamReadFeature;
import com.fasterxml.jackson.databind.DeserializationFeature;
import com.fasterxml.jackson.databind.json.JsonMapper;
import java.io.IOException;
import java.io.StringWriter;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.nio.charset.CharacterCodingException;

/**
 * Writes arguments and results afresh from what was parsed. Arguments keep only what every parser
 * reads alike, so that a handler cannot see another value than the schema did.
 */
final class JsonText {
  static final JsonMapper MAPPER =
      JsonMapper.builder(
              // A table of names would keep the workload's keys from one call to the next.
              JsonFactory.builder().disable(JsonFactory.Feature.CANONICALIZE_FIELD_NAMES).build())
          .enable(StreamReadFeature.STRICT_DUPLICATE_DETECTION)
          .enable(DeserializationFeature.USE_BIG_DECIMAL_FOR_FLOATS)
          .enable(DeserializationFeature.FAIL_ON_TRAILING_TOKENS)
          .disable(DeserializationFeature.FAIL_ON_UNKNOWN_PROPERTIES)
          .disable(DeserializationFeature.ACCEPT_FLOAT_AS_INT)
          .build();

  private static final int DEEPEST = 64;
  // In Jackson's tree and in the validator's, where each value also has its whole path.
  private static final int COST_OF_A_VALUE = 200;

  private JsonText() {}

  static String arguments(byte[] bytes, Effort effort) {
    effort.allocate(6L * bytes.length);
    StringWriter text = new StringWriter(bytes.length);
    try (JsonParser in =
            MAPPER.createParser(UTF_8.newDecoder().decode(ByteBuffer.wrap(bytes)).toString());
        JsonGenerator out = MAPPER.createGenerator(text)) {
      if (in.nextToken() != JsonToken.START_OBJECT) {
        throw Refusal.invalid("The arguments must be one JSON object, such as {\"id\": 7}.");
      }
      copy(in, out, effort, 1, 0);
      requireEnd(in);
    } catch (CharacterCodingException e) {
      throw Refusal.invalid("The arguments are not UTF-8.");
    } catch (JsonProcessingException e) {
      throw Refusal.invalid("The arguments are not valid JSON: " + e.getOriginalMessage() + ".");
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    return text.toString();
  }

  private static void copy(JsonParser in, JsonGenerator out, Effort effort, int depth, long path)
      throws IOException {
    effort.value(COST_OF_A_VALUE + 2 * path);
    JsonToken token = in.currentToken();
    if (token.isStructStart()) {
      if (depth > DEEPEST) {
        throw Refusal.invalid("The arguments are nested more than " + DEEPEST + " deep.");
      }
      out.copyCurrentEvent(in);
      while (!in.nextToken().isStructEnd()) {
        int step = 8;
        if (token == JsonToken.START_OBJECT) {
          step = 1 + in.getTextLength();
          out.writeFieldName(wellFormed(in.getText()));
          in.nextToken();
        }
        copy(in, out, effort, depth + 1, path + step);
      }
      out.copyCurrentEvent(in);
    } else if (token == JsonToken.VALUE_STRING) {
      out.writeString(wellFormed(in.getText()));
    } else if (token.isNumeric()) {
      number(in, out);
    } else {
      out.copyCurrentEvent(in);
    }
  }

  /** A number is rounded before it is checked, since a handler would round it afterwards. */
  private static void number(JsonParser in, JsonGenerator out) throws IOException {
    boolean whole = in.currentToken() == JsonToken.VALUE_NUMBER_INT;
    if (whole
        ? in.getNumberType() == JsonParser.NumberType.BIG_INTEGER
        : Double.isInfinite(in.getDoubleValue())) {
      throw Refusal.invalid("The arguments hold a number that does not fit in 64 bits.");
    }
    if (whole) {
      out.writeNumber(in.getLongValue());
      return;
    }
    double value = in.getDoubleValue();
    if (value == Math.rint(value) && Math.abs(value) < 0x1p53) {
      // The schema takes 7.0 for an integer, and not every parser would.
      out.writeNumber((long) value);
    } else {
      out.writeNumber(value);
    }
  }

  private static String wellFormed(String text) {
    if (text.codePoints().anyMatch(point -> Character.getType(point) == Character.SURROGATE)) {
      throw Refusal.invalid("The arguments hold half of a surrogate pair, which is not text.");
    }
    return text;
  }

  /** Returns the same value on one line, with each number as it was written. */
  static String result(String json) throws IOException {
    StringWriter text = new StringWriter(json.length());
    try (JsonParser in = MAPPER.createParser(json);
        JsonGenerator out = MAPPER.createGenerator(text)) {
      do {
        JsonToken token = in.nextToken();
        if (token == null) {
          throw new JsonParseException(in, "There is no value");
        } else if (token.isNumeric()) {
          out.writeNumber(in.getText());
        } else {
          out.copyCurrentEvent(in);
        }
      } while (!in.getParsingContext().inRoot());
      requireEnd(in);
    }
    return text.toString();
  }

  private static void requireEnd(JsonParser in) throws IOException {
    if (in.nextToken() != null) {
      throw new JsonParseException(in, "There is more after the first value");
    }
  }
}
