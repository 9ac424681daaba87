package dev.cordon.sandbox;

import dev.cordon.sandbox.internal.Require;
import dev.cordon.sandbox.internal.Text;
import dev.cordon.sandbox.internal.ValueObject;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * Which workspace is meant. A tenant or user that is absent matches only an absent one.
 *
 * <pre>{@code
 * WorkspaceId.of("chat-17").withTenant("acme").withUser("u-17");
 * }</pre>
 */
public final class WorkspaceId extends ValueObject {
  private final String name;
  private final @Nullable String tenant;
  private final @Nullable String user;

  private WorkspaceId(String name, @Nullable String tenant, @Nullable String user) {
    this.name = Require.name(name, "A workspace's name");
    this.tenant = tenant;
    this.user = user;
  }

  /** Means the workspace of this name that has no tenant or user. */
  public static WorkspaceId of(String name) {
    return new WorkspaceId(name, null, null);
  }

  /** Means the workspace of this name that sessions with this identity get. */
  public static WorkspaceId of(String name, Identity identity) {
    return new WorkspaceId(name, identity.tenant().orElse(null), identity.user().orElse(null));
  }

  /** Means the workspace of the same name that belongs to a tenant. */
  public WorkspaceId withTenant(String tenant) {
    return new WorkspaceId(name, Require.name(tenant, "A tenant's name"), user);
  }

  /** Means the workspace of the same name that belongs to a user. */
  public WorkspaceId withUser(String user) {
    return new WorkspaceId(name, tenant, Require.name(user, "A user's name"));
  }

  /** Returns the name. */
  public String name() {
    return name;
  }

  /** Returns the tenant. */
  public Optional<String> tenant() {
    return Optional.ofNullable(tenant);
  }

  /** Returns the user. */
  public Optional<String> user() {
    return Optional.ofNullable(user);
  }

  @Override
  public String toString() {
    return Text.quote(name)
        + (tenant == null ? "" : " of the tenant " + Text.quote(tenant))
        + (user == null ? "" : " of the user " + Text.quote(user));
  }
}
