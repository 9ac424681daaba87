package dev.cordon.examples.replicas;

import dev.cordon.sandbox.AuditSink;
import dev.cordon.sandbox.core.Slf4jAuditSink;
import dev.cordon.sandbox.springai.SandboxToolCallbacks;
import dev.cordon.sandbox.tools.SandboxTools;
import java.time.Duration;
import org.springframework.ai.chat.client.ChatClient;
import org.springframework.ai.chat.client.advisor.MessageChatMemoryAdvisor;
import org.springframework.ai.chat.memory.ChatMemory;
import org.springframework.boot.SpringApplication;
import org.springframework.boot.autoconfigure.SpringBootApplication;
import org.springframework.context.annotation.Bean;
import software.amazon.awssdk.services.s3.S3Client;

/** One replica of a chat service. Messages are in PostgreSQL, and each chat's files in S3. */
@SpringBootApplication(proxyBeanMethods = false)
public final class ChatService {
  @Bean
  S3Client s3() {
    return S3Client.builder()
        .overrideConfiguration(client -> client.apiCallTimeout(Duration.ofSeconds(60)))
        .build();
  }

  @Bean
  AuditSink audit() {
    return Slf4jAuditSink.to("audit");
  }

  @Bean
  ChatClient chat(ChatClient.Builder builder, ChatMemory memory, SandboxTools tools) {
    return builder
        .defaultAdvisors(MessageChatMemoryAdvisor.builder(memory).build())
        .defaultTools(SandboxToolCallbacks.from(tools))
        .build();
  }

  public static void main(String[] args) {
    SpringApplication.run(ChatService.class, args);
  }
}
