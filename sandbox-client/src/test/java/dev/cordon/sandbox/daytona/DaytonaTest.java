package dev.cordon.sandbox.daytona;

import static dev.cordon.sandbox.client.MockedProvider.refused;
import static org.assertj.core.api.Assertions.assertThat;

import dev.cordon.sandbox.Capabilities;
import dev.cordon.sandbox.Capabilities.Feature;
import dev.cordon.sandbox.Capabilities.Isolation;
import dev.cordon.sandbox.SandboxException.Code;
import dev.cordon.sandbox.Secret;
import dev.cordon.sandbox.conformance.internal.Nulls;
import dev.cordon.sandbox.core.spi.Driver;
import java.net.URI;
import java.time.Duration;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.DisabledIfEnvironmentVariable;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The builder and the capabilities, neither of which connects to anything. */
class DaytonaTest {
  private static Daytona.Builder builder() {
    return new Daytona.Builder(Map.of());
  }

  private static Capabilities capabilities(Daytona.Builder backend) {
    try (Driver driver = backend.apiKey(Secret.of("key")).build().newDriver()) {
      return driver.capabilities();
    }
  }

  @Test
  void byDefaultItClaimsASharedKernelAndNothingElse() {
    Capabilities found = capabilities(builder());

    assertThat(found.isolation()).isEqualTo(Isolation.SHARED_KERNEL);
    assertThat(found.location()).isEqualTo(Capabilities.Location.HOSTED);
    assertThat(found.host()).isEqualTo("app.daytona.io");
    assertThat(found.region()).isEmpty();
    assertThat(Feature.values()).noneMatch(found::has);
  }

  @Test
  void daytonasVariablesGiveTheDefaultsAndTheBuilderOverridesThem() {
    Map<String, String> variables =
        Map.of("DAYTONA_API_URL", "https://example.com/api", "DAYTONA_TARGET", "eu");
    Capabilities found = capabilities(new Daytona.Builder(variables));
    Capabilities overridden =
        capabilities(new Daytona.Builder(variables).url(URI.create("https://a.test")).region("us"));

    assertThat(found.host()).isEqualTo("example.com");
    assertThat(found.region()).contains("eu");
    assertThat(overridden.host()).isEqualTo("a.test");
    assertThat(overridden.region()).contains("us");
  }

  @ParameterizedTest
  @ValueSource(strings = {"http://example.com", "https://u:hunter2@example.com", "hunter2 x"})
  void anUnsafeUrlInTheVariableIsNamedAndNotRepeated(String url) {
    Daytona.Builder backend = new Daytona.Builder(Map.of("DAYTONA_API_URL", url));

    assertThat(refused(Code.INVALID_ARGUMENT, backend::build))
        .contains("DAYTONA_API_URL")
        .doesNotContain("hunter2");
  }

  @Test
  void badSettingsAreRefusedAtOnce() {
    URI plain = URI.create("http://example.com");

    refused(Code.INVALID_ARGUMENT, () -> builder().url(plain));
    refused(Code.INVALID_ARGUMENT, () -> builder().url(URI.create("https://example.com"), plain));
    refused(Code.INVALID_ARGUMENT, () -> builder().snapshot(" "));
    refused(Code.INVALID_ARGUMENT, () -> builder().isolation(Isolation.WEBASSEMBLY));
    refused(Code.INVALID_ARGUMENT, () -> builder().requestTimeout(Duration.ZERO));
    refused(Code.INVALID_ARGUMENT, () -> builder().startsPerSecond(0));
    assertThat(Nulls.acceptedBy(Daytona::builder)).isEmpty();
  }

  @Test
  @DisabledIfEnvironmentVariable(named = "DAYTONA_API_KEY", matches = ".+")
  void withoutAKeyTheBackendSaysHowToGiveOne() {
    try (Driver driver = builder().build().newDriver()) {
      assertThat(refused(Code.BACKEND_UNAVAILABLE, driver::capabilities))
          .contains("Set DAYTONA_API_KEY");
    }
  }
}
