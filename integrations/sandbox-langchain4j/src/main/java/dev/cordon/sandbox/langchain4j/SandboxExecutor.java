package dev.cordon.sandbox.langchain4j;

import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.core.StreamReadFeature;
import com.fasterxml.jackson.core.type.TypeReference;
import com.fasterxml.jackson.databind.DeserializationFeature;
import com.fasterxml.jackson.databind.ObjectReader;
import com.fasterxml.jackson.databind.json.JsonMapper;
import dev.cordon.sandbox.tools.Conversation;
import dev.cordon.sandbox.tools.SandboxTools;
import dev.cordon.sandbox.tools.ToolResult;
import dev.langchain4j.agent.tool.ToolExecutionRequest;
import dev.langchain4j.exception.LangChain4jException;
import dev.langchain4j.exception.ToolExecutionException;
import dev.langchain4j.invocation.InvocationContext;
import dev.langchain4j.service.tool.ToolExecutionResult;
import dev.langchain4j.service.tool.ToolExecutor;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** Runs one tool in one conversation. */
record SandboxExecutor(
    SandboxTools tools, Conversation conversation, String tool, boolean showsImages)
    implements ToolExecutor {
  private static final String FAILED =
      "The sandbox could not complete this call, for a reason that only the application can see.";
  private static final String MALFORMED =
      "Error: The arguments are not one valid JSON object, so nothing was done. Give each key once,"
          + " escape quotes, backslashes and line breaks in strings, and call the tool again.";
  private static final ObjectReader ARGUMENTS =
      JsonMapper.builder()
          .enable(StreamReadFeature.STRICT_DUPLICATE_DETECTION)
          .enable(DeserializationFeature.FAIL_ON_TRAILING_TOKENS)
          .build()
          .readerFor(new TypeReference<Map<String, Object>>() {});

  @Override
  public String execute(ToolExecutionRequest request, @Nullable Object memoryId) {
    return run(request, false).resultText();
  }

  @Override
  public ToolExecutionResult executeWithContext(
      ToolExecutionRequest request, @Nullable InvocationContext context) {
    return run(request, showsImages);
  }

  @Override
  public CompletableFuture<ToolExecutionResult> executeAsync(
      ToolExecutionRequest request, @Nullable InvocationContext context) {
    // A call may block for minutes, which neither an event loop nor the common pool can spare.
    return CompletableFuture.supplyAsync(
        () -> run(request, showsImages),
        task -> {
          Thread thread = new Thread(task, "cordon-" + tool);
          thread.setDaemon(true);
          thread.start();
        });
  }

  private ToolExecutionResult run(ToolExecutionRequest request, boolean withImages) {
    Map<String, Object> arguments = parse(request.arguments());
    if (arguments == null) {
      return ToolExecutionResult.builder().isError(true).resultText(MALFORMED).build();
    }
    ToolResult result = call(arguments);
    ToolExecutionResult.Builder reply = ToolExecutionResult.builder().isError(result.isError());
    return (withImages
            ? reply.resultContents(Images.contents(result))
            : reply.resultText(result.text()))
        .build();
  }

  ToolResult call(Map<String, ?> arguments) {
    try {
      return tools.call(conversation, tool, arguments);
    } catch (RuntimeException e) {
      // By default LangChain4j sends the model the message of a tool's exception, or of its cause
      // where it has one. So the real exception has to lie two deep.
      throw new ToolExecutionException(FAILED, new LangChain4jException(FAILED, e));
    }
  }

  private static @Nullable Map<String, Object> parse(@Nullable String json) {
    try {
      return json == null || json.isBlank() ? Map.of() : ARGUMENTS.readValue(json);
    } catch (JsonProcessingException e) {
      return null;
    }
  }
}
