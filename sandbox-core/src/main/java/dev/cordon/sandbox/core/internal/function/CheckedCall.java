package dev.cordon.sandbox.core.internal.function;

import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.databind.DeserializationFeature;
import dev.cordon.sandbox.HostFunction;
import dev.cordon.sandbox.Identity;
import dev.cordon.sandbox.SandboxException;
import dev.cordon.sandbox.SandboxSession;
import dev.cordon.sandbox.internal.Require;

/** What a handler is given. */
record CheckedCall(String name, String arguments, Functions functions)
    implements HostFunction.Call {
  @Override
  public <T> T arguments(Class<T> type) {
    try {
      return JsonText.MAPPER
          .readerFor(type)
          .without(DeserializationFeature.USE_BIG_DECIMAL_FOR_FLOATS)
          .readValue(arguments);
    } catch (JsonProcessingException e) {
      throw Require.invalid(
          "The arguments do not fit " + type.getSimpleName() + ": " + e.getOriginalMessage());
    }
  }

  @Override
  public Identity identity() {
    return functions.spec.identity();
  }

  @Override
  public SandboxSession session() {
    return functions
        .session
        .get()
        .orElseThrow(
            () ->
                new SandboxException(
                    SandboxException.Code.SESSION_ENDED,
                    "The application does not hold this session: it is opening, or was dropped."));
  }

  @Override
  public String toString() {
    return name + " for " + identity();
  }
}
