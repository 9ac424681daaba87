package dev.cordon.sandbox.springai;

import java.util.List;
import java.util.function.UnaryOperator;
import org.springframework.ai.chat.client.ChatClientRequest;
import org.springframework.ai.chat.client.ChatClientResponse;
import org.springframework.ai.chat.client.advisor.api.Advisor;
import org.springframework.ai.chat.client.advisor.api.AdvisorChain;
import org.springframework.ai.chat.client.advisor.api.BaseAdvisor;
import org.springframework.ai.chat.prompt.Prompt;
import org.springframework.ai.model.tool.ToolCallingChatOptions;
import org.springframework.ai.tool.ToolCallback;

/**
 * Lets a model that takes images see the charts and pictures of the sandbox tools. It needs Spring
 * AI 2.
 *
 * <pre>{@code
 * ChatClient chat = builder
 *     .defaultTools(SandboxToolCallbacks.from(tools))
 *     .defaultAdvisors(SandboxImages.advisors())
 *     .build();
 * }</pre>
 *
 * <p>Spring AI's tool results hold only text, so the images follow them in a user message. They
 * last until the chat client's request ends, and no chat memory gets them.
 */
public final class SandboxImages {
  private static final String KEY = "cordon.images";

  private record Step(String name, int order, UnaryOperator<ChatClientRequest> change)
      implements BaseAdvisor {
    @Override
    public ChatClientRequest before(ChatClientRequest request, AdvisorChain chain) {
      return change.apply(request);
    }

    @Override
    public ChatClientResponse after(ChatClientResponse response, AdvisorChain chain) {
      return response;
    }

    @Override
    public String getName() {
      return name;
    }

    @Override
    public int getOrder() {
      return order;
    }
  }

  private SandboxImages() {}

  /** Returns two advisors: one goes outside the tool loop, and one next to the model. */
  public static List<Advisor> advisors() {
    return List.of(
        new Step("cordon-collect-images", Integer.MIN_VALUE + 1, SandboxImages::collect),
        new Step("cordon-show-images", Integer.MAX_VALUE - 1, SandboxImages::show));
  }

  private static ChatClientRequest collect(ChatClientRequest request) {
    if (!(request.prompt().getOptions() instanceof ToolCallingChatOptions options)
        || options.getToolCallbacks() == null) {
      return request;
    }
    Album album = new Album();
    List<ToolCallback> callbacks =
        options.getToolCallbacks().stream()
            .map(tool -> tool instanceof SandboxCallback own ? own.filling(album) : tool)
            .toList();
    return request
        .mutate()
        .prompt(
            new Prompt(
                request.prompt().getInstructions(),
                options.mutate().toolCallbacks(callbacks).build()))
        .context(KEY, album)
        .build();
  }

  private static ChatClientRequest show(ChatClientRequest request) {
    Prompt prompt = request.prompt();
    return request.context().get(KEY) instanceof Album album
        ? request
            .mutate()
            .prompt(new Prompt(album.shownIn(prompt.getInstructions()), prompt.getOptions()))
            .build()
        : request;
  }
}
