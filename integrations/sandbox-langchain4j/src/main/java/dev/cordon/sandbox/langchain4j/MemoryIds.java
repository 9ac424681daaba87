package dev.cordon.sandbox.langchain4j;

import dev.cordon.sandbox.internal.Require;
import dev.cordon.sandbox.tools.Conversation;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.atomic.AtomicReference;
import org.jspecify.annotations.Nullable;

/**
 * Turns memory ids into conversations. LangChain4j tells ids apart by {@code equals}, and a
 * conversation's id is text, so only ids for which the two agree are taken.
 */
final class MemoryIds {
  private static final String ABSENT = "default";
  private static final Set<Class<?>> TYPES =
      Set.of(String.class, UUID.class, Long.class, Integer.class);
  private static final String CURE =
      " Name the conversation yourself, with SandboxToolProvider.of(tools, request -> ...).";

  private final AtomicReference<@Nullable Class<?>> firstType = new AtomicReference<>();

  Conversation conversation(@Nullable Object id) {
    if (id == null || id.equals(ABSENT)) {
      throw Require.invalid(
          "This call has no memory id, or has \"default\", so every user would share one sandbox."
              + " Give the AI service's method a @MemoryId parameter. If there is only one"
              + " conversation, say so with SandboxToolProvider.of(tools, request ->"
              + " conversation).");
    }
    Class<?> type = id.getClass();
    if (!TYPES.contains(type)) {
      throw Require.invalid(
          "A memory id of type "
              + type.getName()
              + " may not be identified by its toString()."
              + CURE);
    }
    Class<?> first = firstType.compareAndExchange(null, type);
    if (first != null && !first.equals(type)) {
      throw Require.invalid(
          "Memory ids came as both %s and %s, so two that differ could read alike.%s"
              .formatted(first.getSimpleName(), type.getSimpleName(), CURE));
    }
    return Conversation.of(id.toString());
  }
}
