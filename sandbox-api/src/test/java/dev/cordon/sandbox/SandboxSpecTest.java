package dev.cordon.sandbox;

import static dev.cordon.sandbox.Refusals.assertInvalid;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.IOException;
import java.nio.charset.Charset;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class SandboxSpecTest {
  private static final Path CA = Path.of("src/test/resources/ca.pem");

  @TempDir Path folder;

  @Test
  void aSpecNeedsAnAgentAndStartsWithNoNetwork() {
    assertInvalid(() -> SandboxSpec.builder().build()).contains("agent");
    assertThat(spec().build().allowlist()).isEmpty();
  }

  @Test
  void toBuilderKeepsEveryPart() {
    SandboxSpec spec =
        spec()
            .tenant("t")
            .user("u")
            .label("k", "v")
            .allow("example.com")
            .host("a.test", "10.0.0.1")
            .privateNetwork("10.0.0.0/8")
            .trust(CA)
            .inspectAllTls()
            .credential(credential("a.test"))
            .env("A", "b")
            .limits(Limits.builder().cpus(2).build())
            .build();

    assertThat(spec.toBuilder().build()).usingRecursiveComparison().isEqualTo(spec);
  }

  @Test
  void aBuiltSpecCannotBeChanged() {
    SandboxSpec.Builder builder = spec();
    SandboxSpec spec = builder.build();
    builder.allow("example.com").host("a.test", "10.0.0.1").env("A", "b").label("k", "v");

    assertThat(spec).usingRecursiveComparison().isEqualTo(spec().build());
    assertThatThrownBy(() -> spec.hosts().put("a.test", "10.0.0.1"))
        .isInstanceOf(UnsupportedOperationException.class);
  }

  @Test
  void aPinTiesOneNameToOneUsableAddress() {
    assertThat(spec().host("A.test.", "10.0.0.1").host("a.test", "10.0.0.1").build().hosts())
        .containsOnlyKeys("a.test");
    assertInvalid(() -> spec().host("a.test", "10.0.0.1").host("A.test", "10.0.0.2"))
        .contains("both");
    assertInvalid(() -> spec().host("a.test", "b.test")).contains("IP address");
    assertInvalid(() -> spec().host("10.0.0.1", "10.0.0.2")).contains("Only a name");
    assertInvalid(() -> spec().host("a.test", "169.254.169.254")).contains("no policy can allow");
  }

  @Test
  void aPrivateNetworkMustBeExactAndUsable() {
    assertInvalid(() -> spec().privateNetwork("10.20.0.1/16")).contains("Write 10.20.0.0/16");
    assertInvalid(() -> spec().privateNetwork("10.0.0.0/33")).contains("0 to 32");
    assertInvalid(() -> spec().privateNetwork("169.254.0.0/16")).contains("no policy can allow");
  }

  @Test
  void aSecretTravelsUnencryptedToLoopbackOnly() {
    Credential plain = credential("http://a.test");

    assertThat(spec().credential(plain).host("a.test", "127.0.0.1").build().credentials())
        .containsExactly(plain);
    assertInvalid(() -> spec().credential(plain).build()).contains("unencrypted");
    assertInvalid(() -> spec().credential(plain).host("a.test", "10.0.0.1").build())
        .contains("unencrypted");
    assertInvalid(
            () -> spec().credential(credential("http://*.a.test")).host("a.test", "::1").build())
        .contains("unencrypted");
  }

  @Test
  void aCredentialsNameIsItsAlone() {
    assertInvalid(() -> spec().credential(credential("a.test")).credential(credential("b.test")))
        .contains("Two credentials");
    assertInvalid(() -> spec().credential(credential("a.test")).env("TOKEN", "x").build())
        .contains("both a credential and a variable");
  }

  @Test
  void aNameCannotForgeALogLine() {
    assertInvalid(() -> spec().user("a\nb")).contains("one line");
  }

  @ParameterizedTest
  @ValueSource(strings = {"UTF-8", "UTF-16LE", "UTF-16BE"})
  void aTrustFileSavedOnWindowsIsTheSame(String encoding) throws IOException {
    String text = "\ufeff" + Files.readString(CA).replace("\n", "\r\n");
    Path saved = Files.writeString(folder.resolve("ca.pem"), text, Charset.forName(encoding));

    assertThat(spec().trust(saved).build().trust())
        .hasSize(1)
        .isEqualTo(spec().trust(CA).build().trust());
  }

  @Test
  void aTrustFileWithNoCertificateIsRefused() throws IOException {
    Path empty = Files.createFile(folder.resolve("empty.pem"));
    Path other = Files.writeString(folder.resolve("other.pem"), "canary");

    assertInvalid(() -> spec().trust(folder.resolve("missing.pem"))).contains("does not exist");
    assertInvalid(() -> spec().trust(empty)).contains("is empty");
    assertInvalid(() -> spec().trust(other)).contains("PEM").doesNotContain("canary");
  }

  private static SandboxSpec.Builder spec() {
    return SandboxSpec.builder().agent("analyst");
  }

  private static Credential credential(String scope) {
    return Credential.bearer("TOKEN", Secret.of("canary")).scope(scope).build();
  }
}
