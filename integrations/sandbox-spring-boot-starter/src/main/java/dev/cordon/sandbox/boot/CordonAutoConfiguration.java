package dev.cordon.sandbox.boot;

import dev.cordon.sandbox.Approver;
import dev.cordon.sandbox.AuditSink;
import dev.cordon.sandbox.Ceiling;
import dev.cordon.sandbox.HostFunction;
import dev.cordon.sandbox.SandboxProvider;
import dev.cordon.sandbox.SandboxSpec;
import dev.cordon.sandbox.core.Backend;
import dev.cordon.sandbox.core.Quota;
import dev.cordon.sandbox.core.Sandboxes;
import dev.cordon.sandbox.core.UpstreamProxy;
import dev.cordon.sandbox.tools.SandboxTools;
import java.util.List;
import org.springframework.beans.factory.BeanFactory;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.boot.autoconfigure.AutoConfiguration;
import org.springframework.boot.autoconfigure.condition.ConditionalOnMissingBean;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Lazy;
import org.springframework.core.env.Environment;

/**
 * Supplies a {@link Sandboxes} and a {@link SandboxTools} bean, which close with the context.
 * Applications name this class only to import or exclude it.
 *
 * <p>It declares no {@code ToolCallback} or {@code ToolCallbackProvider}, because Spring AI's MCP
 * server would offer such a bean to every client.
 */
@AutoConfiguration
@Lazy(false)
public final class CordonAutoConfiguration {
  private static final String PROVIDER = "cordonSandboxes";
  private static final String TOOLS = "cordonTools";

  CordonAutoConfiguration() {}

  @Bean
  CordonProperties cordonProperties(Environment environment, BeanFactory beans) {
    CordonProperties properties = new CordonProperties(environment);
    if (!beans.containsBean(PROVIDER)) {
      properties.refuseGuards();
    }
    if (!beans.containsBean(TOOLS)) {
      properties.refusePolicy();
    }
    return properties;
  }

  // Sinks come as a list so that Spring knows to close them last, after the final events.
  @Bean(PROVIDER)
  @ConditionalOnMissingBean(SandboxProvider.class)
  Sandboxes cordonSandboxes(
      CordonProperties properties,
      ObjectProvider<Backend> backend,
      ObjectProvider<Ceiling> ceiling,
      ObjectProvider<UpstreamProxy> proxy,
      List<AuditSink> sinks,
      List<Quota> quotas,
      List<SandboxesCustomizer> customizers) {
    Sandboxes.Builder sandboxes = Sandboxes.builder(backend.getIfAvailable(properties::backend));
    properties.configure(sandboxes);
    ceiling.ifAvailable(
        own -> {
          properties.refuseCeiling();
          sandboxes.ceiling(own);
        });
    proxy.ifAvailable(sandboxes::upstreamProxy);
    sinks.forEach(sandboxes::audit);
    quotas.forEach(sandboxes::quota);
    customizers.forEach(customizer -> customizer.customize(sandboxes, properties.spec()));
    return sandboxes.build();
  }

  @Bean(TOOLS)
  @ConditionalOnMissingBean
  SandboxTools cordonTools(
      CordonProperties properties,
      SandboxProvider provider,
      ObjectProvider<SandboxSpecResolver> resolvers,
      List<HostFunction> functions,
      ObjectProvider<Approver> approver,
      List<SandboxToolsCustomizer> customizers) {
    SandboxSpec.Builder asked = properties.spec().toBuilder().functions(functions);
    approver.ifAvailable(asked::approver);
    SandboxSpec spec = asked.build();
    SandboxSpecResolver resolver = resolvers.getIfAvailable();
    if (resolver == null) {
      // Better now than at each user's first call. A resolver may yet narrow the spec to fit.
      // The tenant comes with each conversation, and is checked then.
      SandboxSpec withTenant = spec.toBuilder().tenant("any").build();
      properties.ceiling().ifPresent(ceiling -> ceiling.admit(withTenant));
    }
    SandboxTools.Builder tools =
        resolver == null
            ? SandboxTools.builder(provider, spec)
            : SandboxTools.builder(provider, conversation -> resolver.resolve(conversation, spec));
    properties.configure(tools);
    customizers.forEach(customizer -> customizer.customize(tools));
    return tools.build();
  }
}
