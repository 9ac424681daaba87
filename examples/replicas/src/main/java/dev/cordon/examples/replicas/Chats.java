package dev.cordon.examples.replicas;

import dev.cordon.sandbox.springai.SandboxToolCallbacks;
import dev.cordon.sandbox.tools.Conversation;
import org.jspecify.annotations.Nullable;
import org.springframework.ai.chat.client.ChatClient;
import org.springframework.ai.chat.memory.ChatMemory;
import org.springframework.web.bind.annotation.PathVariable;
import org.springframework.web.bind.annotation.PostMapping;
import org.springframework.web.bind.annotation.RequestBody;
import org.springframework.web.bind.annotation.RestController;

/** Takes one turn of a chat in each request, with no need for sticky sessions. */
@RestController
final class Chats {
  private final ChatClient chat;

  Chats(ChatClient chat) {
    this.chat = chat;
  }

  // A real service adds the tenant and the user of whoever has logged in to the conversation.
  @PostMapping(path = "/chats/{id}", consumes = "text/plain", produces = "text/plain")
  @Nullable String turn(@PathVariable("id") String id, @RequestBody String question) {
    return chat.prompt(question)
        .advisors(advisor -> advisor.param(ChatMemory.CONVERSATION_ID, id))
        .toolContext(SandboxToolCallbacks.context(Conversation.of(id)))
        .call()
        .content();
  }
}
