package dev.cordon.sandbox.springai;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.cordon.sandbox.Identity;
import dev.cordon.sandbox.SandboxException;
import dev.cordon.sandbox.SandboxSpec;
import dev.cordon.sandbox.testkit.FakeSandboxes;
import dev.cordon.sandbox.tools.Conversation;
import dev.cordon.sandbox.tools.SandboxTools;
import java.util.Map;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.ai.chat.model.ToolContext;
import org.springframework.ai.tool.ToolCallback;
import tools.jackson.databind.json.JsonMapper;

class SandboxToolCallbacksTest {
  private static final String CODE = "{\"code\": \"1\"}";
  private static final Conversation ACME =
      Conversation.of("chat-1").withTenant("acme").withUser("u-17");

  private final FakeSandboxes sandboxes = FakeSandboxes.create();
  private final SandboxTools tools =
      SandboxTools.builder(
              sandboxes,
              conversation ->
                  SandboxSpec.builder()
                      .agent("analyst")
                      .allow(conversation.tenant().orElseThrow() + ".example.com")
                      .build())
          .build();
  private final ToolCallback shared = SandboxToolCallbacks.from(tools).get(0);

  @BeforeEach
  void refuseToOpen() {
    sandboxes.refuseNextOpen(SandboxException.Code.QUOTA_EXCEEDED);
  }

  @Test
  void theToolContextSaysWhoseSandboxOpens() {
    assertThatThrownBy(() -> shared.call(CODE, context(ACME)))
        .hasFieldOrPropertyWithValue("code", SandboxException.Code.QUOTA_EXCEEDED);

    Identity identity = sandboxes.events().get(0).identity();
    assertThat(identity.tenant()).contains("acme");
    assertThat(identity.user()).contains("u-17");
    assertThat(identity.labels()).containsEntry("conversation", "chat-1");
  }

  @Test
  void aCallWithNoConversationThrowsAndOpensNothing() {
    assertThatThrownBy(() -> shared.call(CODE)).isInstanceOf(SandboxException.class);
    assertThatThrownBy(() -> shared.call("{", new ToolContext(Map.of())))
        .hasMessageContaining("SandboxToolCallbacks.context");
    assertThatThrownBy(
            () -> shared.call(CODE, new ToolContext(Map.of(SandboxCallback.KEY, "chat-1"))))
        .hasMessageContaining("names no conversation");
    assertThat(sandboxes.events()).isEmpty();
  }

  @Test
  void onlyAConversationsOwnCallbacksDescribeItsReach() {
    assertThat(SandboxToolCallbacks.from(tools, ACME).get(0).getToolDefinition().description())
        .contains("acme.example.com");
    assertThat(shared.getToolDefinition().description()).doesNotContain("example.com");
    assertThat(sandboxes.events()).isEmpty();
  }

  @Test
  void aConversationsOwnCallbacksServeNoOtherRequest() {
    ToolCallback own = SandboxToolCallbacks.from(tools, ACME).get(0);

    assertThatThrownBy(() -> own.call(CODE, context(ACME.withTenant("globex"))))
        .hasMessageContaining("another conversation");
    assertThatThrownBy(() -> own.call(CODE)).hasMessageContaining("names no conversation");
    assertThat(sandboxes.events()).isEmpty();
    assertThatThrownBy(() -> own.call(CODE, context(ACME)))
        .hasFieldOrPropertyWithValue("code", SandboxException.Code.QUOTA_EXCEEDED);
  }

  @Test
  void theSchemaIsTheToolsOwn() {
    assertThat(new JsonMapper().readValue(shared.getToolDefinition().inputSchema(), Object.class))
        .isEqualTo(tools.definitions().get(0).inputSchema());
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "{\"code\": \"1",
        "print(1)",
        "[]",
        "null",
        "\"1\"",
        CODE + CODE,
        "{\"code\": \"1\", \"code\": \"2\"}"
      })
  void malformedArgumentsComeBackAsAnErrorToMend(String arguments) {
    assertThat(text(arguments)).contains("not one valid JSON object");
    assertThat(sandboxes.events()).isEmpty();
  }

  @Test
  void noArgumentsAreAnEmptyObject() {
    assertThat(text("")).contains("The argument code is missing");
  }

  @Test
  void theModelCannotNameAConversation() {
    assertThat(text("{\"code\": \"1\", \"cordon.conversation\": \"chat-2\"}"))
        .contains("has no argument");
    assertThat(sandboxes.events()).isEmpty();
  }

  private String text(String arguments) {
    return new JsonMapper().readValue(shared.call(arguments, context(ACME)), String.class);
  }

  private static ToolContext context(Conversation conversation) {
    return new ToolContext(SandboxToolCallbacks.context(conversation));
  }
}
