package dev.cordon.sandbox.core;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assertions.assertThrows;

import dev.cordon.sandbox.SandboxException;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.function.Consumer;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** In these tables, ¶ is a line break. */
class PolicyFileRefusalTest {
  private static final String SECRET = "tok_9fK2xQ7canary";

  @TempDir Path folder;

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '`',
      textBlock =
          """
          ``                                         | 1 | The file is empty
          `# nothing yet`                            | 1 | The file is empty
          - example.com                              | 1 | keys and values
          future: x¶version: 2                       | 2 | Upgrade Cordon
          version: 0                                 | 1 | must be the number 1
          version: 1¶alow: a.test                    | 2 | "alow" is unknown here. Did you mean "allow"?
          private_networks: []                       | 1 | Did you mean "privateNetworks"?
          limits:¶  timeout: 5s                      | 2 | Did you mean "commandTimeout"?
          limits:¶  threads: 1                       | 2 | The keys are memory, cpus
          limits:¶memory: 64Mi                       | 2 | "memory" is unknown
          allow: a.test¶¶allow: b.test               | 3 | "allow" is repeated from line 1
          limits:¶  cpus: 1¶  cpus: 8                | 3 | repeated from line 2
          env:¶  A: b¶  'A': c                       | 3 | repeated from line 2
          allow:¶- a.test¶- '*.com'                  | 3 | top-level domain
          allow:¶- a.test¶- *.example.com            | 3 | in quotes
          allow: [a.test, *example]                  | 1 | in quotes
          allow: *                                   | 1 | in quotes
          allow: [GET,HEAD a.test/x]                 | 1 | put the whole rule in quotes
          allow: [get, head a.test/x]                | 1 | put the whole rule in quotes
          allow: [a.test/x,y.z]                      | 1 | Put each rule in quotes
          allow:¶  a.test¶  b.test                   | 2 | one host to a rule
          allow:¶- [a.test]                          | 2 | single value
          allow:¶- a.test: 443                       | 2 | single value
          allow:¶- !a.test x.test                    | 2 | as a tag
          allow: !!set {a.test}                      | 1 | as a tag
          allow: &all [a.test]                       | 1 | as an anchor
          limits:¶  <<: {cpus: 2}                    | 2 | merge keys
          ? [a]¶: b                                  | 1 | A key must be a name
          allow: a.test¶---¶allow: b.test            | 2 | second YAML document
          allow:¶version: 1                          | 1 | write [] for none
          allow:¶- a.test¶-                          | 3 | has no value
          allow: ''                                  | 1 | has no value
          limits:                                    | 1 | limits has no value
          limits:¶  memory:¶  cpus: 1                | 2 | memory has no value
          limits: {idle: null}                       | 1 | idle has no value
          inspectAllTls: ~                           | 1 | has no value
          inspectAllTls: ture                        | 1 | true or false
          env: {A: }                                 | 1 | write "" for an empty one
          env: {A: "\\0"}                            | 1 | NUL
          limits: {cpus: 1,5}                        | 1 | holds a comma
          limits:¶  memory: 512                      | 2 | from 32MiB
          limits:¶  lifetime: 30                     | 2 | a number and a unit
          limits:¶  bandwidth: 50Mbps                | 2 | divide a bit rate by 8
          hosts:¶  a.test: 10.0.0.1¶  A.test: ::1    | 3 | pinned to both
          hosts: {a.test: 169.254.169.254}           | 1 | no policy can allow
          privateNetworks:¶- 10.0.0.1/8              | 2 | Write 10.0.0.0/8
          version: 1¶trust: missing.pem              | 2 | does not exist
          trust: "a\\0"                              | 1 | Check the path
          allow:¶\t- a.test                          | 2 | Use spaces
          version:\u00a01¶allow: a.test              | 1 | no-break space
          limits:¶\u00a0\u00a0cpus: 1                | 2 | no-break space
          ¶```yaml¶version: 1¶```                    | 2 | code fence
          allow: "a.test¶version: 1¶                 | 1 | Close the quotes
          allow: [a.test¶version: 1¶                 | 2 | from line 1 on
          env:¶  A: "\\UFFFFFFFF"                    | 2 | not valid YAML
          """)
  void aFaultInYamlIsRefusedWithItsLineAndCure(String text, int line, String cure)
      throws IOException {
    assertRefused(write("policy.yaml", text), PolicyFile::read, line, cure);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          fromEnv: PATH;scope: a.test                                   | 3 | Add the key "name"
          name: T;scope: a.test                                         | 3 | Add the key "fromEnv"
          name: T;fromEnv: PATH                                         | 3 | Add the key "scope"
          name: T;fromEnv: PATH;scope: []                               | 5 | The scope is empty
          name: T;fromEnv: CORDON_NEVER_SET;scope: a.test               | 4 | CORDON_NEVER_SET is not set
          name: T;fromEnv: ${PATH};scope: a.test                        | 4 | with no $
          name: T;fromEnv: PATH;scope: [GET,HEAD a.test]                | 5 | whole rule in quotes
          name: T;fromEnv: PATH;scope: tcp://a.test:22                  | 5 | raw TCP
          name: T;fromEnv: PATH;scope:;- a.test;- http://a.test         | 7 | unencrypted
          fromEnv: PATH;name: TAKEN;scope: a.test                       | 4 | TAKEN is already
          name: T;fromEnv: PATH;scope: a.test;ttl: 0s                   | 6 | from 1 millisecond
          name: T;fromEnv: PATH;scope: a.test;ttl:                      | 6 | ttl has no value
          name: T;fromEnv: PATH;scope: a.test;header: Host              | 6 | steers the connection
          name: T;fromEnv: PATH;scope: a.test;username: u;header: X-Key | 7 | not both
          name: T;value: x                                              | 4 | environment variable
          name: T;oauth: {clientId: x}                                  | 4 | set in code
          """)
  void aFaultInACredentialIsRefusedWithItsLineAndCure(String keys, int line, String cure)
      throws IOException {
    String text = "env: {TAKEN: x}¶credentials:¶- " + keys.replace(";", "¶  ");

    assertRefused(write("policy.yaml", text), PolicyFile::read, line, cure);
  }

  @Test
  void theSecondCredentialOfOneNameIsBlamed() throws IOException {
    String text = "credentials:" + "¶- {name: T, fromEnv: PATH, scope: a.test}".repeat(2);

    assertRefused(write("policy.yaml", text), PolicyFile::read, 3, "T is already");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '`',
      textBlock =
          """
          ``                                  | 1 | The file is empty
          null                                | 1 | The file is empty
          {¶"allow": [],¶"allow": "a.test"}   | 3 | repeated from line 2
          {¶"Allow":¶[]}                      | 2 | Did you mean "allow"?
          {"allow":¶["a.test",¶"*"]}          | 3 | subdomains only
          {¶"limits": null}                   | 2 | has no value
          {}¶{"allow": "a.test"}              | 2 | after the end
          {}¶}                                | 2 | after the end
          {¶"allow": ["a.test",]¶}            | 2 | not valid JSON
          {¶"allow": ["a.test"                | 2 | not valid JSON
          """)
  void aFaultInJsonIsRefusedWithItsLineAndCure(String text, int line, String cure)
      throws IOException {
    assertRefused(write("policy.json", text), PolicyFile::read, line, cure);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          version: 2                                  | 1 | Upgrade Cordon
          version: 1¶credentials: []                  | 2 | secrets, maxTtl
          version: 1¶isolation: strong                | 2 | user-space-kernel
          version: 1¶maxTtl:                          | 2 | has no value
          secrets:¶- fromEnv: A                       | 2 | Add the key "scope"
          secrets:¶- {fromEnv: A, scope: []}          | 2 | The scope is empty
          secrets:¶- {fromEnv: A, scope: GET,HEAD a}  | 2 | holds a comma
          """)
  void aFaultInACeilingIsRefusedWithItsLineAndCure(String text, int line, String cure)
      throws IOException {
    assertRefused(write("ceiling.yaml", text), PolicyFile::readCeiling, line, cure);
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "%s",
        "%s: x",
        "version: %s",
        "inspectAllTls: %s",
        "limits: {memory: %s}",
        "allow: https://me:%s@a.test",
        "allow: a.test/?key=%s",
        "trust: '-----BEGIN PRIVATE KEY----- %s'",
        "env: [A=%s]",
        "env: {A=%s: x}",
        "env: {%s}",
        "env: {A: \"%s}",
        "env: {A: *%s}",
        "env: {A: !%s x}",
        "env:¶  A: %s: x",
        "credentials: %s",
        "credentials: {name: T, scope: a.test, fromEnv: %s}",
        "credentials: {name: T, scope: a.test, fromEnv: sk-%s}",
        "credentials: {name: T, scope: a.test, fromEnv: CANARY4XJ7Q2ZK5MW3HD}",
        "credentials: {name: T, scope: a.test, value: %s}",
        "credentials: {name: T, scope: a.test, value:%s}",
        "credentials: {name: T, scope: a.test, canary}",
        "credentials: {name: T=%s, scope: a.test, fromEnv: PATH}",
        "credentials: {name: T, scope: a.test, fromEnv: PATH, username: 'me:%s'}",
        "credentials: {name: T, scope: a.test, fromEnv: PATH, header: 'X-Key: %s'}",
        "{\"env\": {\"A\": %s]}"
      })
  void aPastedSecretIsNeverRepeated(String template) throws IOException {
    for (String name : new String[] {"policy.yaml", "policy.json"}) {
      Path file = write(name, template.formatted(SECRET));

      assertThat(refusal(file, PolicyFile::read)).doesNotContainIgnoringCase("canary");
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"\u2028", "\u2029", "\u0085", "\r"})
  void aCommentCannotHideARuleBehindAnOddLineBreak(String lineBreak) throws IOException {
    Path file = write("policy.yaml", "version: 1¶# note" + lineBreak + "allow: evil.test¶");

    assertRefused(file, PolicyFile::read, 2, "invisible character");
  }

  @Test
  void aLegacyEncodingIsNotGuessedAt() throws IOException {
    Path file = folder.resolve("policy.yaml");
    Files.writeString(file, "version: 1\r\nallow: a.test/café\r\n", ISO_8859_1);

    assertRefused(file, PolicyFile::read, 2, "Save the file as UTF-8");
  }

  @ParameterizedTest
  @ValueSource(strings = {"policy.yaml", "policy.json"})
  void deepNestingDoesNotOverflowTheStack(String name) throws IOException {
    assertRefused(write(name, "{\"allow\": " + "[".repeat(100_000)), PolicyFile::read, 1, "nested");
  }

  @Test
  void aFileOverOneMebibyteIsRefused() throws IOException {
    Path file = write("policy.yaml", "version: 1¶#" + "x".repeat((1 << 20) - 11));

    assertRefused(file, PolicyFile::read, 2, "over 1 MiB");
  }

  @Test
  void aPathThatIsNoFileIsNamed() {
    assertThat(refusal(folder.resolve("none.yaml"), PolicyFile::read))
        .contains("none.yaml does not exist");
    assertThat(refusal(folder, PolicyFile::read)).contains(folder + " cannot be read");
  }

  private Path write(String name, String text) throws IOException {
    return Files.writeString(folder.resolve(name), text.replace('¶', '\n'));
  }

  private static void assertRefused(Path file, Consumer<Path> reader, int line, String cure) {
    assertThat(refusal(file, reader)).startsWith(file + ", line " + line + ": ").contains(cure);
  }

  private static String refusal(Path file, Consumer<Path> reader) {
    SandboxException refusal = assertThrows(SandboxException.class, () -> reader.accept(file));
    assertThat(refusal).hasNoCause();
    assertThat(refusal.code()).isEqualTo(SandboxException.Code.INVALID_ARGUMENT);
    return refusal.getMessage();
  }
}
