package dev.cordon.sandbox.boot;

import dev.cordon.sandbox.Approver;
import dev.cordon.sandbox.AuditSink;
import dev.cordon.sandbox.Ceiling;
import dev.cordon.sandbox.HostFunction;
import dev.cordon.sandbox.SandboxException;
import dev.cordon.sandbox.SandboxProvider;
import dev.cordon.sandbox.SandboxSpec;
import dev.cordon.sandbox.core.Backend;
import dev.cordon.sandbox.core.Quota;
import dev.cordon.sandbox.core.Sandboxes;
import dev.cordon.sandbox.core.Telemetry;
import dev.cordon.sandbox.core.UpstreamProxy;
import dev.cordon.sandbox.internal.Require;
import dev.cordon.sandbox.micrometer.MicrometerTelemetry;
import dev.cordon.sandbox.tools.SandboxTools;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.observation.ObservationRegistry;
import java.util.List;
import org.springframework.beans.factory.BeanFactory;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.beans.factory.annotation.Qualifier;
import org.springframework.boot.autoconfigure.AutoConfiguration;
import org.springframework.boot.autoconfigure.condition.ConditionalOnBean;
import org.springframework.boot.autoconfigure.condition.ConditionalOnMissingBean;
import org.springframework.context.ApplicationContext;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Import;
import org.springframework.context.annotation.Lazy;
import org.springframework.core.env.Environment;

/**
 * Supplies a {@link Sandboxes} and a {@link SandboxTools} bean, which drain and close with the
 * context. Applications name this class only to import or exclude it.
 *
 * <p>It declares no {@code ToolCallback} or {@code ToolCallbackProvider}, because Spring AI's MCP
 * server would offer such a bean to every client.
 */
@AutoConfiguration
@Lazy(false)
@Import(HealthIndicators.class)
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
      ApplicationContext context,
      ObjectProvider<ObservationRegistry> observations,
      ObjectProvider<MeterRegistry> meters,
      List<AuditSink> sinks,
      List<Quota> quotas,
      List<SandboxesCustomizer> customizers) {
    Sandboxes.Builder sandboxes = Sandboxes.builder(backend.getIfAvailable(properties::backend));
    // Cordon's own hook would run beside Spring's, and end the calls that Spring is waiting for.
    sandboxes.withoutShutdownHook();
    properties.configure(sandboxes);
    properties.store().store(context).ifPresent(sandboxes::store);
    observations.ifUnique(registry -> sandboxes.telemetry(telemetry(registry, meters)));
    ceiling.ifAvailable(
        own -> {
          properties.refuseCeiling();
          sandboxes.ceiling(own);
        });
    proxy.ifAvailable(sandboxes::upstreamProxy);
    sinks.forEach(sandboxes::audit);
    quotas.forEach(sandboxes::quota);
    customizers.forEach(customizer -> customizer.customize(sandboxes, properties.spec()));
    Sandboxes provider = sandboxes.build();
    if (properties.spec().workspace().isPresent()) {
      requireStore(provider);
    }
    return provider;
  }

  /** Asks the provider, since a customizer may have given it one. */
  private static void requireStore(Sandboxes provider) {
    try {
      provider.workspaces();
    } catch (SandboxException none) {
      provider.close();
      throw Require.invalid(
          "A lasting workspace needs a store. Set cordon.store.folder or cordon.store.bucket, or"
              + " declare a Store bean.");
    }
  }

  private static Telemetry telemetry(
      ObservationRegistry registry, ObjectProvider<MeterRegistry> meters) {
    MeterRegistry found = meters.getIfUnique();
    return found == null
        ? MicrometerTelemetry.of(registry)
        : MicrometerTelemetry.of(registry, found);
  }

  @Bean
  @ConditionalOnBean(name = PROVIDER)
  DrainAtShutdown cordonDrain(
      ApplicationContext context,
      CordonProperties properties,
      @Qualifier(PROVIDER) SandboxProvider provider) {
    return new DrainAtShutdown(context, provider, properties.drainTimeout());
  }

  @Bean(TOOLS)
  @ConditionalOnMissingBean
  SandboxTools cordonTools(
      CordonProperties properties,
      SandboxProvider provider,
      ObjectProvider<SandboxSpecResolver> resolvers,
      ObjectProvider<HostFunction> functions,
      ObjectProvider<List<HostFunction>> listsOfFunctions,
      ObjectProvider<Approver> approver,
      List<SandboxToolsCustomizer> customizers) {
    SandboxSpec.Builder asked = properties.spec().toBuilder();
    functions.orderedStream().forEach(asked::function);
    listsOfFunctions.orderedStream().forEach(asked::functions);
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
