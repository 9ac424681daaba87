package dev.cordon.sandbox.images.internal;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Base64;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.api.io.TempDir;

@EnabledOnOs({OS.LINUX, OS.MAC})
class DockerLoginsTest {
  @TempDir Path folder;
  private Duration deadline = Duration.ofMinutes(1);

  private String lookUp(String config, String registry) throws IOException {
    Files.writeString(folder.resolve("config.json"), config.replace('\'', '"'));
    Map<String, String> env = Map.of("DOCKER_CONFIG", folder.toString(), "PATH", folder.toString());
    return new DockerLogins(env::get, deadline, new Cancellation(() -> false))
        .lookUp(registry)
        .map(it -> (it.isIdentityToken() ? "token" : it.username()) + " " + it.secret().reveal())
        .orElse("none");
  }

  private void helper(String name, String script) throws IOException {
    Path file =
        Files.writeString(folder.resolve("docker-credential-" + name), "#!/bin/sh\n" + script);
    assertThat(file.toFile().setExecutable(true)).isTrue();
  }

  private static String auth(String pair) {
    return "{'auth': '" + Base64.getEncoder().encodeToString(pair.getBytes(UTF_8)) + "'}";
  }

  @Test
  void anEntryServesItsOwnRegistryAlone() throws IOException {
    String config =
        "{'auths': {'https://index.docker.io/v1/': %s, 'https://A.test:443/v2/': %s, 'g.test': %s,"
            + " 'b.test:5000': {'identitytoken': 't'}, 'empty.test': {}}}";
    config = config.formatted(auth("hub:1:2"), auth("a:3"), auth("_json_key:{\n\"k\": 1\n}"));
    assertThat(lookUp(config, "docker.io")).isEqualTo("hub 1:2");
    assertThat(lookUp(config, "a.test")).isEqualTo("a 3");
    assertThat(lookUp(config, "b.test:5000")).isEqualTo("token t");
    assertThat(lookUp(config, "g.test")).isEqualTo("_json_key {\"k\": 1}");
    for (String other : List.of("b.test", "a.test:5000", "x.a.test", "empty.test")) {
      assertThat(lookUp(config, other)).isEqualTo("none");
    }
  }

  @Test
  void aRegistrysHelperOutranksTheStoreWhichOutranksTheFile() throws IOException {
    helper("store", "printf '{\"Username\": \"%s\", \"Secret\": \"%s\"}' $1 $(cat)");
    helper("own", "echo '{\"Username\": \"<token>\", \"Secret\": \"t\"}'");
    helper("bare", "echo credentials not found in native keychain; exit 1");
    String config =
        "{'credsStore': 'store', 'credHelpers': {'a.test': 'own', 'c.test': 'bare'},"
            + " 'auths': {'b.test': "
            + auth("u:p")
            + "}}";
    assertThat(lookUp(config, "a.test")).isEqualTo("token t");
    assertThat(lookUp(config, "b.test")).isEqualTo("get b.test");
    assertThat(lookUp(config, "c.test")).isEqualTo("none");
    assertThat(lookUp(config, "docker.io")).isEqualTo("get https://index.docker.io/v1/");
  }

  @Test
  void whatIsBrokenIsNamedAndNeverQuoted() throws IOException {
    helper("failing", "echo hidden; exit 3");
    helper("garbled", "echo hidden");
    helper("endless", "yes hidden");
    Map.of(
            "{'credsStore': 'failing'}", "exit code 3",
            "{'credsStore': 'garbled'}", "malformed",
            "{'credsStore': 'endless'}", "too long",
            "{'credsStore': '../x'}", "not on the PATH",
            "{'auths': {'a.test': {'auth': 'hidden!'}}}", "malformed",
            "{hidden", "cannot be read as JSON")
        .forEach(
            (config, why) ->
                assertThatThrownBy(() -> lookUp(config, "a.test"))
                    .hasMessageContaining(why)
                    .hasMessageNotContaining("hidden")
                    .hasNoCause());
  }

  @Test
  void aHelperThatHangsIsKilledAtItsDeadline() throws IOException {
    helper("stuck", "while :; do sleep 1; done");
    deadline = Duration.ofMillis(200);
    assertThatThrownBy(() -> lookUp("{'credsStore': 'stuck'}", "a.test"))
        .hasMessageContaining("gave no answer in");
    await()
        .until(
            () ->
                ProcessHandle.current()
                    .children()
                    .noneMatch(
                        child ->
                            child.info().commandLine().orElse("").contains(folder.toString())));
  }
}
