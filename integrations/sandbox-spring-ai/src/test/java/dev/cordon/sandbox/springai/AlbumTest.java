package dev.cordon.sandbox.springai;

import static org.assertj.core.api.Assertions.assertThat;

import dev.cordon.sandbox.SandboxSpec;
import dev.cordon.sandbox.testkit.FakeSandboxes;
import dev.cordon.sandbox.tools.Conversation;
import dev.cordon.sandbox.tools.SandboxTools;
import dev.cordon.sandbox.tools.Toolset;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.springframework.ai.chat.messages.Message;
import org.springframework.ai.chat.messages.ToolResponseMessage;
import org.springframework.ai.chat.messages.UserMessage;

class AlbumTest {
  @Test
  void onlyTheNewestScreenshotsAreSentAgain() {
    try (FakeSandboxes sandboxes = FakeSandboxes.create();
        SandboxTools tools =
            SandboxTools.builder(sandboxes, SandboxSpec.builder().agent("a").build())
                .toolset(Toolset.DESKTOP)
                .build()) {
      Album album = new Album();
      List<Message> history = new ArrayList<>();
      for (int round = 0; round < 10; round++) {
        album.add(tools.call(Conversation.of("chat"), "screenshot", Map.of()));
        history.add(ToolResponseMessage.builder().responses(List.of()).build());
        album.shownIn(history);
      }

      assertThat(album.shownIn(history))
          .map(message -> message instanceof UserMessage user ? user.getMedia().size() : 0)
          .containsExactly(0, 0, 0, 1, 0, 1, 0, 1, 0, 1, 0, 1, 0, 1, 0, 1, 0, 1);
    }
  }

  @Test
  void eachRoundKeepsItsOwnImagesThoughTheirResultsReadAlike() {
    try (FakeSandboxes sandboxes = FakeSandboxes.create();
        SandboxTools tools =
            SandboxTools.builder(sandboxes, SandboxSpec.builder().agent("a").build()).build()) {
      sandboxes.onCode("one").chart();
      sandboxes.onCode("none").stdout("text");
      sandboxes.onCode("two").chart().chart();
      Album album = new Album();
      List<Message> history = new ArrayList<>();
      for (String code : List.of("one", "none", "two")) {
        album.add(tools.call(Conversation.of("chat"), "run_code", Map.of("code", code)));
        history.add(
            ToolResponseMessage.builder()
                .responses(List.of(new ToolResponseMessage.ToolResponse("", "run_code", "same")))
                .build());
        album.shownIn(history);
      }

      assertThat(album.shownIn(history))
          .map(message -> message instanceof UserMessage user ? user.getMedia().size() : 0)
          .containsExactly(0, 1, 0, 0, 2);
    }
  }
}
