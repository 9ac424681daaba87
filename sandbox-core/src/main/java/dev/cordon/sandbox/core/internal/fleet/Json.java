package dev.cordon.sandbox.core.internal.fleet;

import com.fasterxml.jackson.databind.DeserializationFeature;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.cordon.sandbox.Identity;
import dev.cordon.sandbox.SandboxSpec;
import dev.cordon.sandbox.Selector;
import dev.cordon.sandbox.core.internal.store.Records.Entry;
import dev.cordon.sandbox.internal.Text;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The fleet's records, which are JSON objects with a {@code format}. A later release may add fields
 * within a format, and they are ignored.
 */
final class Json {
  private static final int FORMAT = 1;
  private static final ObjectMapper MAPPER =
      new ObjectMapper().disable(DeserializationFeature.FAIL_ON_UNKNOWN_PROPERTIES);

  /** An {@link Identity}. */
  record Who(
      String agent, @Nullable String tenant, @Nullable String user, Map<String, String> labels) {
    static Who of(Identity identity) {
      return new Who(
          identity.agent(),
          identity.tenant().orElse(null),
          identity.user().orElse(null),
          identity.labels());
    }

    Identity identity() {
      SandboxSpec.Builder spec = SandboxSpec.builder().agent(agent);
      Optional.ofNullable(tenant).ifPresent(spec::tenant);
      Optional.ofNullable(user).ifPresent(spec::user);
      labels.forEach(spec::label);
      return spec.build().identity();
    }
  }

  private Json() {}

  static byte[] write(Object value) throws IOException {
    ObjectNode fields = MAPPER.valueToTree(value);
    return MAPPER.writeValueAsBytes(fields.put("format", FORMAT));
  }

  static <T> T read(Entry entry, Class<T> type) throws IOException {
    try {
      return read(entry.value(), type);
    } catch (IOException e) {
      throw new IOException("The record " + entry.key() + " cannot be read. " + e.getMessage(), e);
    }
  }

  /** For a sweep, which leaves alone what a later release may know how to read. */
  static <T> Optional<T> readIfKnown(Entry entry, Class<T> type) {
    try {
      return Optional.of(read(entry.value(), type));
    } catch (IOException e) {
      return Optional.empty();
    }
  }

  static <T> T read(byte[] value, Class<T> type) throws IOException {
    JsonNode fields = MAPPER.readTree(value);
    if (fields.path("format").asInt() != FORMAT) {
      throw new IOException("It is damaged, or needs a later release of Cordon");
    }
    return MAPPER.treeToValue(fields, type);
  }

  /** Returns a name that equal selectors share, and no others. */
  static String nameOf(Selector selector) {
    return Text.sha256(
        selector.terms().stream()
            .map(term -> String.join("\t", term))
            .sorted()
            .collect(Collectors.joining("\n")));
  }

  static Selector selector(List<List<String>> terms) throws IOException {
    Selector all = Selector.all();
    for (List<String> term : terms) {
      String value = term.get(2);
      all =
          all.and(
              switch (term.get(0)) {
                case "ID" -> Selector.id(value);
                case "AGENT" -> Selector.agent(value);
                case "TENANT" -> Selector.tenant(value);
                case "USER" -> Selector.user(value);
                case "LABEL" -> Selector.label(term.get(1), value);
                default -> throw new IOException("A halt needs a later release of Cordon");
              });
    }
    return all;
  }

  /** Reads a constant, of which a later release may have more. */
  static <E extends Enum<E>> Optional<E> constant(Class<E> type, @Nullable String name) {
    return Stream.of(type.getEnumConstants()).filter(each -> each.name().equals(name)).findFirst();
  }
}
