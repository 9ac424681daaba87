package dev.cordon.sandbox.tools;

import static java.time.Duration.ofMinutes;
import static org.assertj.core.api.Assertions.assertThat;

import dev.cordon.sandbox.Credential;
import dev.cordon.sandbox.HostFunction;
import dev.cordon.sandbox.SandboxSession;
import dev.cordon.sandbox.SandboxSpec;
import dev.cordon.sandbox.Secret;
import java.util.List;
import org.junit.jupiter.api.Test;

class DefinitionsTest extends Fixture {
  private static final Secret SECRET = Secret.of("hidden-value");
  private static final SandboxSpec CONNECTED =
      SPEC.toBuilder()
          .allow("mirror.example.com")
          .host("mirror.example.com", "192.0.2.7")
          .env("SETTING", "private-setting")
          .credential(Credential.bearer("REPORTS", SECRET).scope("GET api.example.com/v1").build())
          .build();

  private String description() {
    return tools.definitions(CHAT).get(0).description();
  }

  @Test
  void theToolsAndTheirRequiredArgumentsAreFixed() {
    assertThat(tools.definitions())
        .map(tool -> tool.name() + tool.inputSchema().get("required"))
        .containsExactly(
            "run_code[code]",
            "run_command[command]",
            "read_file[path]",
            "write_file[path, content]",
            "list_files[]");
  }

  @Test
  void rulesAndCredentialsAreNamedButNoSecretOrPinnedAddress() {
    use(SandboxTools.builder(sandboxes, CONNECTED));
    String beforeOpening = description();
    tools.session(CHAT);
    assertThat(description())
        .isEqualTo(beforeOpening)
        .isEqualTo(tools.definitions().get(0).description())
        .contains("mirror.example.com", "GET api.example.com/v1", "Bearer $REPORTS")
        .doesNotContain("hidden-value", "192.0.2.7", "private-setting");
  }

  @Test
  void theModelIsToldWhenItIsRoot() {
    assertThat(description()).doesNotContain("You are root");
    use(SandboxTools.builder(sandboxes, SPEC.toBuilder().root().build()));
    assertThat(description()).contains("You are root");
    tools.session(CHAT);
    assertThat(description()).contains("You are root");
  }

  @Test
  void theModelIsGivenTheSignatureOfEachFunctionThatItCanCall() {
    String schema =
        """
        {"required": ["lines", "ship-to"], "$defs": {"line": {"type": "object", "required": ["sku"],
           "properties": {"sku": {"type": "string", "pattern": "^[A-Z]+$"}, "count": {"type": "integer"}}}},
         "properties": {
           "speed": {"enum": ["slow", "fast"], "description": "How soon", "default": "slow"},
           "note": {"anyOf": [{"type": "string"}, {"type": "null"}]},
           "ship-to": {"type": "string"},
           "lines": {"type": "array", "items": {"$ref": "#/$defs/line"}}}}
        """;
    assertThat(description()).doesNotContain("cordon");
    HostFunction order = HostFunction.of("place_order", "Places an order", schema, call -> "1");
    use(SandboxTools.builder(sandboxes, SPEC.toBuilder().function(order).build()));

    assertThat(description())
        .contains("from cordon import place_order")
        .endsWith(
            """
            place_order(lines: list[{"sku": str, "count"?: int}], speed: "slow" | "fast" = ..., \
            note: str | None = ..., **more)
                Places an order
                **{"ship-to": str} is required
                lines.sku: (pattern "^[A-Z]+$")
                speed: How soon (default "slow")\
            """);
    tools.session(CHAT).lockDown();
    assertThat(description()).doesNotContain("place_order");
  }

  @Test
  void theDescriptionFollowsLiveChangesAndExpiry() {
    assertThat(description()).contains("no network access");
    SandboxSession session = tools.session(CHAT);
    session.setAllowlist(List.of("live.example.com"));
    session.grant(
        Credential.header("KEY", "X-Api-Key", SECRET)
            .scope("api.example.com")
            .ttl(ofMinutes(1))
            .build());
    assertThat(description()).contains("live.example.com", "X-Api-Key: $KEY");
    assertThat(tools.definitions(Conversation.of("other")).get(0).description())
        .contains("no network access");
    sandboxes.clock().advance(ofMinutes(1));
    assertThat(description()).contains("live.example.com").doesNotContain("$KEY");
    session.lockDown();
    assertThat(description()).contains("no network access");
  }

  @Test
  void withAResolverOnlyAConversationsOwnDescriptionNamesHosts() {
    use(SandboxTools.builder(sandboxes, conversation -> CONNECTED));
    assertThat(tools.definitions().get(0).description())
        .contains("allowlist")
        .doesNotContain("example.com");
    assertThat(description()).contains("mirror.example.com");
  }
}
