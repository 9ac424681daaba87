package dev.cordon.sandbox.boot;

import dev.cordon.sandbox.tools.SandboxTools;

/**
 * A bean that adds hooks to the tools. All such beans are applied in order, after the properties.
 *
 * <pre>{@code
 * SandboxToolsCustomizer charts = tools ->
 *     tools.onResult((conversation, result) -> result.images().forEach(ui::show));
 * }</pre>
 */
@FunctionalInterface
public interface SandboxToolsCustomizer {
  /** Changes the builder, before the tools are built. */
  void customize(SandboxTools.Builder tools);
}
