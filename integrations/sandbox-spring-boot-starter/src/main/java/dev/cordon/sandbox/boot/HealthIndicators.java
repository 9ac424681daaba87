package dev.cordon.sandbox.boot;

import dev.cordon.sandbox.ProviderHealth;
import dev.cordon.sandbox.SandboxProvider;
import java.util.Map;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.boot.autoconfigure.condition.ConditionalOnClass;
import org.springframework.boot.autoconfigure.condition.ConditionalOnExpression;
import org.springframework.boot.autoconfigure.condition.ConditionalOnMissingBean;
import org.springframework.boot.autoconfigure.condition.ConditionalOnMissingClass;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;

/** Shows the provider's health as "cordon", where the application has either Boot's Actuator. */
@Configuration(proxyBeanMethods = false)
final class HealthIndicators {
  private static final String NAME = "cordonHealthIndicator";
  private static final String BOOT_3 = "org.springframework.boot.actuate.health.HealthIndicator";
  private static final String BOOT_4 =
      "org.springframework.boot.health.contributor.HealthIndicator";
  private static final String ENABLED =
      "${management.health.cordon.enabled:${management.health.defaults.enabled:true}}";

  private static Map<String, ?> details(ProviderHealth health) {
    return health.problems().isEmpty() ? Map.of() : Map.of("problems", health.problems());
  }

  @Configuration(proxyBeanMethods = false)
  @ConditionalOnClass(name = BOOT_4)
  @ConditionalOnExpression(ENABLED)
  static class OnBoot4 {
    @Bean(NAME)
    @ConditionalOnMissingBean(name = NAME)
    org.springframework.boot.health.contributor.HealthIndicator indicator(
        ObjectProvider<SandboxProvider> providers) {
      return () -> {
        ProviderHealth found = providers.getObject().health();
        return org.springframework.boot.health.contributor.Health.status(found.status().name())
            .withDetails(details(found))
            .build();
      };
    }
  }

  @Configuration(proxyBeanMethods = false)
  @ConditionalOnClass(name = BOOT_3)
  @ConditionalOnMissingClass(BOOT_4)
  @ConditionalOnExpression(ENABLED)
  static class OnBoot3 {
    @Bean(NAME)
    @ConditionalOnMissingBean(name = NAME)
    org.springframework.boot.actuate.health.HealthIndicator indicator(
        ObjectProvider<SandboxProvider> providers) {
      return () -> {
        ProviderHealth found = providers.getObject().health();
        return org.springframework.boot.actuate.health.Health.status(found.status().name())
            .withDetails(details(found))
            .build();
      };
    }
  }
}
