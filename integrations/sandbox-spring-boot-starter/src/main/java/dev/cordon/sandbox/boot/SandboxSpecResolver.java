package dev.cordon.sandbox.boot;

import dev.cordon.sandbox.SandboxSpec;
import dev.cordon.sandbox.tools.Conversation;
import org.jspecify.annotations.Nullable;

/**
 * A bean that chooses each conversation's policy. An application has at most one.
 *
 * <pre>{@code
 * SandboxSpecResolver resolver = (conversation, configured) ->
 *     conversation.tenant().isPresent() ? configured : null;
 * }</pre>
 */
@FunctionalInterface
public interface SandboxSpecResolver {
  /**
   * Returns the conversation's spec, or null to refuse it a sandbox. It may be asked more than
   * once, and on any thread.
   *
   * @param configured the spec that the {@code cordon.*} properties describe
   */
  @Nullable SandboxSpec resolve(Conversation conversation, SandboxSpec configured);
}
