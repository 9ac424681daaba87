package dev.cordon.sandbox.boot;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.cordon.sandbox.Limit;
import dev.cordon.sandbox.Limits;
import dev.cordon.sandbox.SandboxSpec;
import dev.cordon.sandbox.core.PolicyFile;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.boot.test.util.TestPropertyValues;
import org.springframework.core.env.AbstractEnvironment;
import org.springframework.core.env.ConfigurableEnvironment;
import org.springframework.core.env.MapPropertySource;
import org.springframework.core.env.SystemEnvironmentPropertySource;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.json.JsonMapper;

class CordonPropertiesTest {
  private final ConfigurableEnvironment environment = new AbstractEnvironment() {};

  @Test
  void withNoPropertiesThereIsNoNetworkAndTheAgentIsTheApplication() {
    SandboxSpec spec = spec("spring.application.name=reports");

    assertThat(spec.identity().agent()).isEqualTo("reports");
    assertThat(spec.allowlist()).isEmpty();
    assertThat(spec.limits()).isEqualTo(Limits.builder().build());
  }

  @Test
  void theLocalBackendTakesARunscThatIsNamed(@TempDir Path folder) throws IOException {
    Path runsc = Files.createFile(folder.resolve("runsc"));
    environment
        .getPropertySources()
        .addFirst(
            new MapPropertySource(
                "test",
                Map.of("cordon.backend", "Local", "cordon.gvisor.runsc", runsc.toString())));
    assertThatThrownBy(() -> new CordonProperties(environment).backend().newDriver().capabilities())
        .hasMessageContaining("is not at " + runsc);
  }

  @Test
  void aDownloadAndARunscExcludeEachOther() {
    assertThatThrownBy(() -> spec("cordon.gvisor.download=true", "cordon.gvisor.runsc=/opt/runsc"))
        .hasMessageContaining("not both");
  }

  @Test
  void everyLimitHasAProperty() {
    SandboxSpec spec =
        spec(
            "cordon.limits.memory=512MB",
            "cordon.limits.cpus=0.5",
            "cordon.limits.disk=64MB",
            "cordon.limits.processes=32",
            "cordon.limits.bandwidth=2MB",
            "cordon.limits.connections=8",
            "cordon.limits.dns-questions=9",
            "cordon.limits.function-rate=10",
            "cordon.limits.function-concurrency=11",
            "cordon.limits.function-payload=12KB",
            "cordon.limits.output=4KB",
            "cordon.limits.audit=3MB",
            "cordon.limits.commandTimeout=5s",
            "cordon.limits.lifetime=7m",
            "cordon.idle=2m");

    assertThat(Limit.values()).allMatch(spec.limits()::isSet);
    assertThat(spec.limits())
        .hasToString(
            Limits.builder()
                .memory(512 << 20)
                .cpus(0.5)
                .disk(64 << 20)
                .processes(32)
                .bandwidth(2 << 20)
                .connections(8)
                .dnsQuestions(9)
                .functionRate(10)
                .functionConcurrency(11)
                .functionPayload(12 << 10)
                .output(4096)
                .audit(3 << 20)
                .commandTimeout(Duration.ofSeconds(5))
                .lifetime(Duration.ofMinutes(7))
                .idle(Duration.ofMinutes(2))
                .build()
                .toString());
  }

  @Test
  void propertiesAddToThePolicyFilesRulesAndReplaceItsLimitsOneByOne(@TempDir Path folder)
      throws IOException {
    Path policy =
        Files.writeString(
            folder.resolve("policy.yaml"),
            "allow: [a.example.com]\nlimits: {memory: 2GiB, processes: 10, idle: 2h}");

    SandboxSpec spec =
        spec(
            "cordon.policy=" + policy,
            "cordon.agent=analyst",
            "cordon.allow=b.example.com, c.example.com",
            "cordon.limits.memory=256MB",
            "cordon.idle=1m");

    assertThat(spec.identity().agent()).isEqualTo("analyst");
    assertThat(spec.allowlist()).containsExactly("a.example.com", "b.example.com", "c.example.com");
    assertThat(spec.limits())
        .isEqualTo(
            Limits.builder().memory(256 << 20).processes(10).idle(Duration.ofMinutes(1)).build());
  }

  @Test
  void rootAndReuseAreOffUnlessAskedFor() {
    assertThat(spec().runsAsRoot()).isFalse();
    assertThat(spec().reusesConnections()).isFalse();
    assertThat(spec("cordon.root=true").runsAsRoot()).isTrue();
    assertThat(spec("cordon.reuse-connections=true").reusesConnections()).isTrue();
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "renewing: true",
        "ttl: 5m",
        "username: robot",
        "header: X-Key",
        "query: key",
        "path: /bot",
        "aws: s3",
        "certificate: true",
        "prefix: sk-",
        "length: 32",
        "ranges: true"
      })
  void aCredentialHasThePolicyFilesKeys(String key, @TempDir Path folder) throws IOException {
    Path policy =
        Files.writeString(
            folder.resolve("policy.yaml"),
            "credentials: {name: KEY, fromEnv: PATH, scope: GET a.test/v1, " + key + "}");

    assertThat(credential("cordon.credentials.myMaps." + key.replace(": ", "=")).credentials())
        .isEqualTo(PolicyFile.read(policy).agent("test").build().credentials());
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          .my-maps.from-env=hunter2           | never takes the secret
          .my-maps.secret=hunter2             | my-maps.secret is unknown
          .my-maps.query=?key=hunter2         | my-maps.query: A query parameter
          .my-maps.scope=GET,HEAD a.test      | is a method with no host
          .my-maps.aws=s3;.my-maps.query=key  | at most one of
          .other.query=key                    | other.name is missing
          [0].name=KEY                        | is a map
          =hunter2                            | is a map
          """)
  void aSlipInACredentialIsRefusedAndNeverQuoted(String slips, String cure) {
    String[] properties = slips.replaceAll("^|(?<=;)", "cordon.credentials").split(";", -1);

    assertThatThrownBy(() -> credential(properties))
        .hasMessageContaining(cure)
        .hasMessageNotContaining("hunter2");
  }

  private SandboxSpec credential(String... more) {
    TestPropertyValues.of(
            "cordon.credentials.my-maps.name=KEY",
            "cordon.credentials.my-maps.from-env=PATH",
            "cordon.credentials.my-maps.scope=GET a.test/v1")
        .applyTo(environment);
    return spec(more);
  }

  @Test
  void webSocketsCanBeForbidden() {
    assertThat(spec().forbidsWebSockets()).isFalse();
    assertThat(spec("cordon.forbid-web-sockets=true").forbidsWebSockets()).isTrue();
  }

  @Test
  void everyPublicHostCanBeAllowed() {
    assertThat(spec("cordon.allow=GET <public>, http://<public>").allowlist())
        .containsExactly("GET <public>", "http://<public>");
  }

  @Test
  void aRuleInAnItemOfItsOwnKeepsItsCommas() {
    assertThat(spec("cordon.allow[0]=GET,HEAD example.com/docs").allowlist())
        .containsExactly("GET,HEAD example.com/docs");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          cordon.backend=docker                      | no backend "docker"
          cordon.celing=ceiling.yaml                 | cordon.celing is unknown
          cordon.limits.memroy=64MB                  | cordon.limits.memroy is unknown
          cordon.limits=64MB                         | cordon.limits is unknown
          cordon.token.budget=300                    | cordon.token.budget is unknown
          cordon.runsc=/opt/runsc                    | cordon.runsc is unknown
          cordon.ceiling[0]=ceiling.yaml             | cordon.ceiling[0] is unknown
          cordon.allow[0].host=example.com           | cordon.allow
          cordon.allow[1]=example.com                | cordon.allow[1]
          cordon.ceiling=                            | cordon.ceiling is empty
          cordon.limits.memory=                      | cordon.limits.memory is empty
          cordon.limits.memory=512                   | cordon.limits.memory: The memory limit must
          cordon.limits.memory=lots                  | cordon.limits.memory
          cordon.idle=0s                             | cordon.idle: idle must
          cordon.policy=absent.yaml                  | absent.yaml
          cordon.ceiling=absent.yaml                 | absent.yaml
          cordon.policy=classpath:policy.yaml        | cordon.policy takes a plain path
          cordon.allow=*.com                         | cordon.allow: Rule
          cordon.allow=GET,HEAD example.com          | "GET" is a method with no host
          cordon.allow=example.com/a,b.example.com   | A comma after a path
          """)
  void aSlipIsRefusedByName(String property, String message) {
    assertThatThrownBy(() -> spec(property)).hasStackTraceContaining(message);
  }

  @ParameterizedTest
  @ValueSource(strings = {"CORDON_LIMITS_COMMAND_TIMEOUT", "CORDON_LIMITS_COMMANDTIMEOUT"})
  void variablesBindInBothOfBootsSpellings(String name) {
    variables(Map.of(name, "5s", "CORDON_ALLOW_0", "example.com"));

    assertThat(spec().limits().commandTimeout()).hasSeconds(5);
    assertThat(spec().allowlist()).containsExactly("example.com");
  }

  @Test
  void aMisspeltVariableIsRefusedWithoutShowingItsValue() {
    variables(Map.of("CORDON_CELING", "hunter2"));

    assertThatThrownBy(this::spec)
        .hasMessageContaining("cordon.celing, from an environment variable, is unknown")
        .hasMessageNotContaining("hunter2");
  }

  @Test
  void aMisspeltSystemPropertyIsRefused() {
    environment
        .getPropertySources()
        .addLast(new MapPropertySource("systemProperties", Map.of("cordon.celing", "a")));

    assertThatThrownBy(this::spec).hasMessageContaining("cordon.celing is unknown");
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "CORDON_RUNSC",
        "CORDON_STATE",
        "CORDON_IMAGES",
        "CORDON_KERNEL",
        "CORDON_REGISTRY_PASSWORD",
        "CORDON_TEST_CLUSTER",
        "CORDON_PORT",
        "CORDON_SERVICE_HOST",
        "CORDON_API_SERVICE_PORT_HTTP",
        "CORDON_API_PORT_8080_TCP_ADDR"
      })
  void variablesOfTheBackendAndOfKubernetesAreLeftAlone(String name) {
    variables(Map.of(name, "value"));

    assertThat(spec().allowlist()).isEmpty();
  }

  @Test
  void theMetadataForIdesListsExactlyTheProperties() throws IOException {
    JsonNode metadata =
        new JsonMapper()
            .readTree(
                Files.readString(
                    Path.of("src/main/resources/META-INF/spring-configuration-metadata.json")));

    assertThatThrownBy(() -> spec("cordon.unknown=1"))
        .message()
        .satisfies(
            message ->
                assertThat(message.replaceAll(".*\\[|].*", "").split(", "))
                    .containsExactlyInAnyOrderElementsOf(
                        metadata.get("properties").findValuesAsString("name")));
  }

  private void variables(Map<String, Object> variables) {
    environment
        .getPropertySources()
        .addLast(new SystemEnvironmentPropertySource("systemEnvironment", variables));
  }

  private SandboxSpec spec(String... properties) {
    TestPropertyValues.of(properties).applyTo(environment);
    return new CordonProperties(environment).spec();
  }
}
