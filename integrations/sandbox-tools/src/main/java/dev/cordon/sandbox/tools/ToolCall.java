package dev.cordon.sandbox.tools;

import dev.cordon.sandbox.SandboxSession;
import java.util.List;
import java.util.Map;

/** One call of a {@link CustomTool}. The model wrote the arguments, so do not trust them. */
public interface ToolCall {
  /** Returns whose call it is. */
  Conversation conversation();

  /** Returns the conversation's session, which the other tools use too. */
  SandboxSession session();

  /** Returns the absolute path of the working directory. */
  String directory();

  /**
   * Returns the arguments that were given. By its schema's {@code type}, each is a {@link String},
   * a {@link Long}, a {@link Double}, a {@link Boolean}, a {@link List} or a {@link Map}.
   */
  Map<String, Object> arguments();

  /** Returns an argument as text. If it was left out, the call ends with an error for the model. */
  default String text(String name) {
    Object value = arguments().get(name);
    if (value == null) {
      throw Arguments.missing(name);
    }
    return value.toString();
  }
}
