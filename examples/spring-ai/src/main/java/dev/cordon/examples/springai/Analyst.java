package dev.cordon.examples.springai;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.cordon.examples.scripted.ScriptedModel;
import dev.cordon.sandbox.boot.SandboxToolsCustomizer;
import dev.cordon.sandbox.springai.SandboxToolCallbacks;
import dev.cordon.sandbox.tools.Conversation;
import dev.cordon.sandbox.tools.SandboxTools;
import java.io.IOException;
import java.nio.file.Files;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import org.jspecify.annotations.Nullable;
import org.springframework.ai.chat.client.ChatClient;
import org.springframework.ai.chat.client.advisor.MessageChatMemoryAdvisor;
import org.springframework.ai.chat.memory.ChatMemory;
import org.springframework.boot.SpringApplication;
import org.springframework.boot.autoconfigure.SpringBootApplication;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.context.annotation.Bean;
import org.springframework.core.io.ClassPathResource;

/** Asks a model two questions about a CSV file, and saves the chart that it draws. */
@SpringBootApplication(proxyBeanMethods = false)
public final class Analyst {
  static final String TOTAL = "What is the total revenue in sales.csv?";
  static final String CHART = "Chart it by region.";

  private final List<byte[]> charts = new CopyOnWriteArrayList<>();

  @Bean
  ChatClient chat(ChatClient.Builder builder, ChatMemory memory, SandboxTools tools) {
    return builder
        .defaultAdvisors(MessageChatMemoryAdvisor.builder(memory).build())
        .defaultTools(SandboxToolCallbacks.from(tools))
        .build();
  }

  @Bean
  SandboxToolsCustomizer keepCharts() {
    return tools -> tools.onResult((conversation, result) -> charts.addAll(result.images()));
  }

  static @Nullable String ask(ChatClient chat, Conversation conversation, String question) {
    return chat.prompt(question)
        .advisors(advisor -> advisor.param(ChatMemory.CONVERSATION_ID, conversation.id()))
        .toolContext(SandboxToolCallbacks.context(conversation))
        .call()
        .content();
  }

  static List<byte[]> analyse(ConfigurableApplicationContext application) throws IOException {
    ChatClient chat = application.getBean(ChatClient.class);
    SandboxTools tools = application.getBean(SandboxTools.class);

    Conversation conversation = Conversation.of("chat-1").withTenant("acme").withUser("u-17");
    tools.session(conversation).files().write("sales.csv", resource("dev/cordon/sales.csv"));
    System.out.println(ask(chat, conversation, TOTAL));
    System.out.println(ask(chat, conversation, CHART));
    return application.getBean(Analyst.class).charts;
  }

  /**
   * Takes a base URL and a model's name, with the key in OPENAI_API_KEY, or nothing for a script.
   */
  public static void main(String[] args) throws IOException {
    if (args.length == 0) {
      try (ScriptedModel scripted = script()) {
        run(scripted.url(), "scripted", "unused");
      }
    } else if (args.length == 2) {
      run(args[0], args[1], "${OPENAI_API_KEY:unused}");
    } else {
      throw new IllegalArgumentException("Give a base URL and a model's name, or no arguments.");
    }
  }

  private static void run(String url, String model, String key) throws IOException {
    try (ConfigurableApplicationContext application = start(url, model, key)) {
      for (byte[] chart : analyse(application)) {
        System.out.println("Saved " + Files.write(Files.createTempFile("chart", ".png"), chart));
      }
    }
  }

  static ConfigurableApplicationContext start(String url, String model, String key) {
    // As arguments, these outrank any endpoint that the environment names.
    return SpringApplication.run(
        Analyst.class,
        "--spring.ai.openai.chat.base-url=" + url,
        "--spring.ai.openai.chat.model=" + model,
        "--spring.ai.openai.chat.api-key=" + key);
  }

  static ScriptedModel script() throws IOException {
    return new ScriptedModel()
        .on(TOTAL, resource("dev/cordon/python/script/total.py"), "The total revenue is 158,800.")
        .on(CHART, resource("dev/cordon/python/script/chart.py"), "Here is the chart. West leads.");
  }

  private static String resource(String name) throws IOException {
    return new ClassPathResource(name).getContentAsString(UTF_8);
  }
}
