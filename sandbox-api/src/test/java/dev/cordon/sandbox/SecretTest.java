package dev.cordon.sandbox;

import static dev.cordon.sandbox.Refusals.assertInvalid;
import static org.assertj.core.api.Assertions.assertThat;

import java.time.Instant;
import java.util.List;
import org.junit.jupiter.api.Test;

class SecretTest {
  @Test
  void nothingThatHoldsASecretPrintsIt() {
    for (Secret secret : List.of(Secret.of("canary"), Secret.fromEnv("PATH"))) {
      Credential credential = Credential.basic("TOKEN", "me", secret).scope("a.test").build();
      SandboxSpec spec = SandboxSpec.builder().agent("a").credential(credential).build();

      assertThat(List.of(secret, secret.expiringAt(Instant.MAX), credential, spec).toString())
          .contains("TOKEN")
          .doesNotContain(secret.reveal());
    }
  }

  @Test
  void theLineBreakThatEndsAFileIsDropped() {
    assertThat(Secret.of(" canary\r\n").reveal()).isEqualTo("canary");
  }

  @Test
  void whatAHeaderCannotCarryIsRefusedUnseen() {
    assertInvalid(() -> Secret.of("canary\r\nX: y")).contains("control").doesNotContain("canary");
    assertInvalid(() -> Secret.of("canary".repeat(3000))).contains("KiB").doesNotContain("canary");
    assertInvalid(() -> Secret.of(" ")).contains("empty");
  }

  @Test
  void aMissingVariableIsNamed() {
    assertInvalid(() -> Secret.fromEnv("CORDON_NEVER_SET")).contains("CORDON_NEVER_SET", "not set");
  }

  @Test
  void anExpiryLeavesTheOriginalAsItWas() {
    Secret secret = Secret.of("canary");

    assertThat(secret.expiringAt(Instant.EPOCH).expiresAt()).contains(Instant.EPOCH);
    assertThat(secret.expiresAt()).isEmpty();
  }
}
