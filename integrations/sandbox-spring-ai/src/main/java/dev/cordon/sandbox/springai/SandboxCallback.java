package dev.cordon.sandbox.springai;

import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.core.StreamReadFeature;
import com.fasterxml.jackson.core.type.TypeReference;
import com.fasterxml.jackson.databind.DeserializationFeature;
import com.fasterxml.jackson.databind.json.JsonMapper;
import dev.cordon.sandbox.internal.Require;
import dev.cordon.sandbox.tools.Conversation;
import dev.cordon.sandbox.tools.SandboxTools;
import dev.cordon.sandbox.tools.ToolResult;
import java.util.Map;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;
import org.springframework.ai.chat.model.ToolContext;
import org.springframework.ai.tool.ToolCallback;
import org.springframework.ai.tool.definition.ToolDefinition;

/**
 * Runs one tool. It never throws Spring AI's {@code ToolExecutionException}, since the message of
 * that is sent to the model.
 */
final class SandboxCallback implements ToolCallback {
  static final String KEY = "cordon.conversation";

  private static final String MALFORMED =
      "Error: The arguments are not one valid JSON object, so nothing was done. Give each key once,"
          + " escape quotes, backslashes and line breaks in strings, and call the tool again.";
  private static final TypeReference<Map<String, Object>> ARGUMENTS = new TypeReference<>() {};
  private static final JsonMapper JSON =
      JsonMapper.builder()
          .enable(StreamReadFeature.STRICT_DUPLICATE_DETECTION)
          .enable(DeserializationFeature.FAIL_ON_TRAILING_TOKENS)
          .build();

  private final SandboxTools tools;
  private final ToolDefinition definition;
  private final @Nullable Conversation describedFor;
  private final Function<ToolResult, String> toText;

  SandboxCallback(
      SandboxTools tools,
      dev.cordon.sandbox.tools.ToolDefinition tool,
      @Nullable Conversation describedFor) {
    this.tools = tools;
    this.describedFor = describedFor;
    toText = ToolResult::text;
    definition =
        ToolDefinition.builder()
            .name(tool.name())
            .description(tool.description())
            .inputSchema(JSON.valueToTree(tool.inputSchema()).toString())
            .build();
  }

  private SandboxCallback(SandboxCallback other, Album album) {
    tools = other.tools;
    definition = other.definition;
    describedFor = other.describedFor;
    toText = album::add;
  }

  /** Returns the same tool for one request, which keeps the images of its results. */
  SandboxCallback filling(Album album) {
    return new SandboxCallback(this, album);
  }

  @Override
  public ToolDefinition getToolDefinition() {
    return definition;
  }

  @Override
  public String call(String input) {
    return call(input, null);
  }

  @Override
  public String call(String input, @Nullable ToolContext context) {
    Conversation conversation = conversation(context);
    Map<String, Object> arguments = parse(input);
    // Spring AI's own callbacks return JSON, and its Gemini client fails on anything else.
    return JSON.valueToTree(
            arguments == null
                ? MALFORMED
                : toText.apply(tools.call(conversation, definition.name(), arguments)))
        .toString();
  }

  private Conversation conversation(@Nullable ToolContext context) {
    if (context == null || !(context.getContext().get(KEY) instanceof Conversation conversation)) {
      throw Require.invalid(
          "The tool context names no conversation, so nothing was run. Add"
              + " .toolContext(SandboxToolCallbacks.context(conversation)) to the request.");
    }
    Require.that(
        describedFor == null || describedFor.equals(conversation),
        "These callbacks were made for another conversation than the tool context names, so nothing"
            + " was run. Make them for each request, or share SandboxToolCallbacks.from(tools).");
    return conversation;
  }

  private static @Nullable Map<String, Object> parse(String json) {
    try {
      return json.isBlank() ? Map.of() : JSON.readValue(json, ARGUMENTS);
    } catch (JsonProcessingException e) {
      return null;
    }
  }
}
