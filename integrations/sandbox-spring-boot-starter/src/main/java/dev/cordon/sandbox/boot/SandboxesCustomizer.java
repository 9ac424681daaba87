package dev.cordon.sandbox.boot;

import dev.cordon.sandbox.SandboxSpec;
import dev.cordon.sandbox.core.Sandboxes;

/**
 * A bean that adds pools, fallbacks or other settings to the provider. All such beans are applied
 * in order, after the properties and the other beans.
 *
 * <pre>{@code
 * SandboxesCustomizer warm = (sandboxes, configured) ->
 *     sandboxes.pool(Pool.builder(4).like(configured).build());
 * }</pre>
 */
@FunctionalInterface
public interface SandboxesCustomizer {
  /**
   * Changes the builder, before the provider is built.
   *
   * @param configured the spec that the {@code cordon.*} properties describe
   */
  void customize(Sandboxes.Builder sandboxes, SandboxSpec configured);
}
