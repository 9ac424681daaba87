package dev.cordon.sandbox.langchain4j;

import static org.assertj.core.api.Assertions.assertThat;

import dev.cordon.sandbox.SandboxSpec;
import dev.cordon.sandbox.testkit.FakeSandboxes;
import dev.cordon.sandbox.testkit.Script;
import dev.cordon.sandbox.tools.Conversation;
import dev.cordon.sandbox.tools.SandboxTools;
import dev.cordon.sandbox.tools.Toolset;
import dev.langchain4j.agent.tool.ToolExecutionRequest;
import dev.langchain4j.data.message.AiMessage;
import dev.langchain4j.data.message.ChatMessage;
import dev.langchain4j.data.message.ChatMessageType;
import dev.langchain4j.data.message.Content;
import dev.langchain4j.data.message.ContentType;
import dev.langchain4j.data.message.TextContent;
import dev.langchain4j.data.message.ToolExecutionResultMessage;
import dev.langchain4j.data.message.UserMessage;
import dev.langchain4j.model.chat.ChatModel;
import dev.langchain4j.model.chat.request.ChatRequest;
import dev.langchain4j.model.chat.response.ChatResponse;
import dev.langchain4j.service.AiServices;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

class ImagesTest {
  interface Assistant {
    String chat(String question);
  }

  @AutoClose private final FakeSandboxes sandboxes = FakeSandboxes.create();
  private final Script plot = sandboxes.onCode("plot").chart();
  private final SandboxToolProvider provider =
      SandboxToolProvider.of(
          SandboxTools.builder(sandboxes, SandboxSpec.builder().agent("a").build())
              .toolset(Toolset.CODING)
              .build(),
          request -> Conversation.of("chat"));

  /** Has the model plot twice in one round, and returns what it is sent after its own message. */
  private List<ChatMessage> sent(AiServices<Assistant> service) {
    List<ChatRequest> requests = new ArrayList<>();
    AiMessage calls =
        AiMessage.from(
            Stream.of("1", "2")
                .map(
                    id ->
                        ToolExecutionRequest.builder()
                            .id(id)
                            .name("run_code")
                            .arguments("{\"code\": \"plot\"}")
                            .build())
                .toList());
    ChatModel model =
        new ChatModel() {
          @Override
          public ChatResponse doChat(ChatRequest request) {
            requests.add(request);
            return ChatResponse.builder()
                .aiMessage(requests.size() == 1 ? calls : AiMessage.from("Done."))
                .build();
          }
        };
    service.chatModel(model).build().chat("Go");
    assertThat(requests.get(1).toolSpecifications()).hasSize(15);
    return requests.get(1).messages().stream().skip(2).toList();
  }

  private static List<Content> contents(ChatMessage message) {
    return message instanceof UserMessage user
        ? user.contents()
        : ((ToolExecutionResultMessage) message).contents();
  }

  @Test
  void byDefaultAResultIsOnlyText() {
    assertThat(sent(AiServices.builder(Assistant.class).toolProvider(provider)))
        .flatMap(ImagesTest::contents)
        .map(Content::type)
        .containsExactly(ContentType.TEXT, ContentType.TEXT);
  }

  @Test
  void aResultCarriesItsChart() {
    assertThat(
            contents(
                sent(AiServices.builder(Assistant.class).toolProvider(provider.withImages()))
                    .get(0)))
        .map(Content::type)
        .containsExactly(ContentType.TEXT, ContentType.IMAGE);
  }

  @Test
  void imagesMoveToOneUserMessageAfterTheirRound() {
    List<ChatMessage> sent =
        sent(
            AiServices.builder(Assistant.class)
                .toolProvider(provider.withImages())
                .chatRequestTransformer(SandboxToolProvider::imagesAsUserMessages));

    assertThat(sent)
        .map(ChatMessage::type)
        .containsExactly(
            ChatMessageType.TOOL_EXECUTION_RESULT,
            ChatMessageType.TOOL_EXECUTION_RESULT,
            ChatMessageType.USER);
    assertThat(sent).map(message -> contents(message).size()).containsExactly(1, 1, 3);
  }

  @Test
  void imagesThatAreTooLargeOrTooManyAreLeftOutAndTheModelIsTold() {
    plot.chart(Arrays.copyOf(HexFormat.of().parseHex("89504e470d0a1a0a"), 4 << 20));
    for (int i = 0; i < 8; i++) {
      plot.chart();
    }
    List<Content> first =
        contents(
            sent(AiServices.builder(Assistant.class).toolProvider(provider.withImages())).get(0));

    assertThat(first).hasSize(9);
    assertThat(first.toString().length()).isLessThan(1 << 20);
    assertThat(((TextContent) first.get(0)).text()).contains("shown 8 of these 10 images");
  }
}
