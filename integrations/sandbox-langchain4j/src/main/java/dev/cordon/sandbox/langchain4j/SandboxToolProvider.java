package dev.cordon.sandbox.langchain4j;

import com.fasterxml.jackson.databind.ObjectMapper;
import dev.cordon.sandbox.SandboxException;
import dev.cordon.sandbox.internal.Require;
import dev.cordon.sandbox.tools.Conversation;
import dev.cordon.sandbox.tools.SandboxTools;
import dev.cordon.sandbox.tools.ToolDefinition;
import dev.langchain4j.agent.tool.ToolSpecification;
import dev.langchain4j.model.chat.request.ChatRequest;
import dev.langchain4j.service.tool.ToolProvider;
import dev.langchain4j.service.tool.ToolProviderRequest;
import dev.langchain4j.service.tool.ToolProviderResult;
import java.util.Map;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * Gives an AI service the sandbox tools, with one sandbox for each conversation.
 *
 * <pre>{@code
 * Assistant assistant = AiServices.builder(Assistant.class)
 *     .chatModel(model)
 *     .chatMemoryProvider(id -> MessageWindowChatMemory.withMaxMessages(40))
 *     .toolProvider(SandboxToolProvider.byMemoryId(tools))
 *     .build();
 * }</pre>
 *
 * <p>The conversation is settled before the model is asked, so the model has no say in it. If a
 * sandbox cannot be opened or a hook throws, the service's {@code ToolExecutionErrorHandler} gets
 * an exception whose message is safe for the model to read, and whose cause is the real one.
 */
public final class SandboxToolProvider implements ToolProvider {
  private static final ObjectMapper JSON = new ObjectMapper();

  private final SandboxTools tools;
  private final Function<ToolProviderRequest, @Nullable Conversation> conversations;
  private final boolean showsImages;

  private SandboxToolProvider(
      SandboxTools tools,
      Function<ToolProviderRequest, @Nullable Conversation> conversations,
      boolean showsImages) {
    this.showsImages = showsImages;
    this.tools = tools;
    this.conversations = conversations;
  }

  /**
   * Uses {@code Conversation.of(memoryId.toString())}. The {@code @MemoryId} must be a String,
   * UUID, Long or Integer, and always the same one of these. A call that has none, or has
   * LangChain4j's {@code "default"}, is refused.
   */
  public static SandboxToolProvider byMemoryId(SandboxTools tools) {
    MemoryIds ids = new MemoryIds();
    return of(tools, request -> ids.conversation(request.chatMemoryId()));
  }

  /**
   * Asks the application for each call's conversation, which may have a tenant and a user. If the
   * function returns null or throws, so does the call. It must not go by the messages, whose text
   * users and the model write.
   */
  public static SandboxToolProvider of(
      SandboxTools tools, Function<ToolProviderRequest, @Nullable Conversation> conversations) {
    return new SandboxToolProvider(tools, conversations, false);
  }

  /**
   * Returns a provider whose results carry charts and pictures, for a model that takes images. Many
   * of LangChain4j's clients refuse them in a tool's result: see {@link #imagesAsUserMessages}.
   */
  public SandboxToolProvider withImages() {
    return new SandboxToolProvider(tools, conversations, true);
  }

  /**
   * A {@code chatRequestTransformer} that moves images out of tool results, into a user message
   * after them. The chat memory stays as it is.
   */
  public static ChatRequest imagesAsUserMessages(ChatRequest request) {
    return request.toBuilder().messages(Images.moveToUser(request.messages())).build();
  }

  /**
   * Describes the tools, with what this conversation's sandbox may reach. It opens no session.
   *
   * @throws SandboxException if there is no conversation, or no spec for it
   */
  @Override
  public ToolProviderResult provideTools(ToolProviderRequest request) {
    Conversation conversation = conversations.apply(request);
    if (conversation == null) {
      throw Require.invalid(
          "The function given to SandboxToolProvider.of found no conversation for this call, so"
              + " nothing was run.");
    }
    ToolProviderResult.Builder result = ToolProviderResult.builder();
    for (ToolDefinition tool : tools.definitions(conversation)) {
      result.add(
          specification(tool), new SandboxExecutor(tools, conversation, tool.name(), showsImages));
    }
    return result.build();
  }

  private static ToolSpecification specification(ToolDefinition tool) {
    Map<String, Object> fields =
        Map.of(
            "name",
            tool.name(),
            "description",
            tool.description(),
            "parameters",
            tool.inputSchema());
    return ToolSpecification.fromJson(JSON.valueToTree(fields).toString());
  }
}
