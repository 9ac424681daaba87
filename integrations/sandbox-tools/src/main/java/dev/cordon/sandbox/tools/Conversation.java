package dev.cordon.sandbox.tools;

import dev.cordon.sandbox.SandboxSpec;
import dev.cordon.sandbox.internal.Require;
import dev.cordon.sandbox.internal.Text;
import dev.cordon.sandbox.internal.ValueObject;
import java.util.Objects;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * Whose sandbox a tool call goes to. The application supplies it, and the model never does.
 *
 * <pre>{@code
 * Conversation.of(chatId).withTenant("acme").withUser("u-17");
 * }</pre>
 *
 * <p>Two conversations share a session only if their id, tenant and user are all equal.
 */
public final class Conversation extends ValueObject {
  private final String id;
  private final @Nullable String tenant;
  private final @Nullable String user;

  private Conversation(String id, @Nullable String tenant, @Nullable String user) {
    this.id = id;
    this.tenant = tenant;
    this.user = user;
  }

  /** Names a conversation that has no tenant or user. */
  public static Conversation of(String id) {
    return new Conversation(present(id, "A conversation's id"), null, null);
  }

  /** Returns the conversation with this id that belongs to a tenant. */
  public Conversation withTenant(String tenant) {
    return new Conversation(id, present(tenant, "A tenant's name"), user);
  }

  /** Returns the conversation with this id that belongs to a user. */
  public Conversation withUser(String user) {
    return new Conversation(id, tenant, present(user, "A user's name"));
  }

  // These often come out of a framework's untyped map, where a missing key is null.
  private static String present(@Nullable String value, String what) {
    return Require.name(Objects.requireNonNullElse(value, ""), what);
  }

  /** Returns the id. */
  public String id() {
    return id;
  }

  /** Returns the tenant. */
  public Optional<String> tenant() {
    return Optional.ofNullable(tenant);
  }

  /** Returns the user. */
  public Optional<String> user() {
    return Optional.ofNullable(user);
  }

  /** Names a workspace after this conversation, and no other. */
  SandboxSpec withOwnWorkspace(SandboxSpec spec) {
    // The spec's tenant and user win, and must not make two conversations one.
    boolean overridden =
        differs(tenant, spec.identity().tenant()) || differs(user, spec.identity().user());
    String name =
        overridden
            ? Text.sha256(String.join("\n", id, tenant().orElse(""), user().orElse("")))
            : id;
    return spec.toBuilder().workspace(name).build();
  }

  private static boolean differs(@Nullable String own, Optional<String> specs) {
    return own != null && !own.equals(specs.orElse(own));
  }

  @Override
  public String toString() {
    return id + (tenant == null ? "" : " tenant=" + tenant) + (user == null ? "" : " user=" + user);
  }
}
