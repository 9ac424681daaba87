package dev.cordon.sandbox.langchain4j;

import dev.cordon.sandbox.tools.ToolResult;
import dev.cordon.sandbox.tools.internal.ForModel;
import dev.langchain4j.data.message.ChatMessage;
import dev.langchain4j.data.message.Content;
import dev.langchain4j.data.message.ImageContent;
import dev.langchain4j.data.message.TextContent;
import dev.langchain4j.data.message.ToolExecutionResultMessage;
import dev.langchain4j.data.message.UserMessage;
import java.util.ArrayList;
import java.util.Base64;
import java.util.List;

/** A result's images as LangChain4j's content. */
final class Images {
  private Images() {}

  static List<Content> contents(ToolResult result) {
    ForModel shown = ForModel.of(result);
    List<Content> contents = new ArrayList<>(List.of(TextContent.from(shown.text())));
    shown.images().stream()
        .map(
            image ->
                ImageContent.from(
                    Base64.getEncoder().encodeToString(image.bytes()),
                    image.mimeType(),
                    ImageContent.DetailLevel.AUTO))
        .forEach(contents::add);
    return contents;
  }

  /** The images wait for the last result of their round, since nothing may stand between those. */
  static List<ChatMessage> moveToUser(List<ChatMessage> messages) {
    List<ChatMessage> moved = new ArrayList<>();
    List<Content> waiting = new ArrayList<>();
    for (ChatMessage message : messages) {
      if (message instanceof ToolExecutionResultMessage result) {
        moved.add(withoutImages(result, waiting));
      } else {
        flush(waiting, moved);
        moved.add(message);
      }
    }
    flush(waiting, moved);
    return moved;
  }

  private static ChatMessage withoutImages(ToolExecutionResultMessage result, List<Content> taken) {
    List<Content> rest = new ArrayList<>();
    result.contents().forEach(part -> (part instanceof ImageContent ? taken : rest).add(part));
    return ToolExecutionResultMessage.builder()
        .id(result.id())
        .toolName(result.toolName())
        .isError(result.isError())
        .attributes(result.attributes())
        .contents(rest.isEmpty() ? List.of(TextContent.from("The image follows.")) : rest)
        .build();
  }

  private static void flush(List<Content> images, List<ChatMessage> messages) {
    if (!images.isEmpty()) {
      images.add(0, TextContent.from(ForModel.CAPTION));
      messages.add(UserMessage.from(List.copyOf(images)));
      images.clear();
    }
  }
}
