package dev.cordon.examples.langchain4j;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import dev.cordon.examples.scripted.ScriptedModel;
import dev.cordon.sandbox.SandboxSpec;
import dev.cordon.sandbox.core.Sandboxes;
import dev.cordon.sandbox.gvisor.Gvisor;
import dev.cordon.sandbox.langchain4j.SandboxToolProvider;
import dev.cordon.sandbox.tools.Conversation;
import dev.cordon.sandbox.tools.SandboxTools;
import dev.langchain4j.memory.chat.MessageWindowChatMemory;
import dev.langchain4j.model.chat.ChatModel;
import dev.langchain4j.model.openai.OpenAiChatModel;
import dev.langchain4j.service.AiServices;
import dev.langchain4j.service.MemoryId;
import dev.langchain4j.service.UserMessage;
import dev.langchain4j.service.tool.ToolArgumentsErrorHandler;
import dev.langchain4j.service.tool.ToolExecutionErrorHandler;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;

/** Asks a model two questions about a CSV file, and saves the chart that it draws. */
public final class Analyst {
  static final String TOTAL = "What is the total revenue in sales.csv?";
  static final String CHART = "Chart it by region.";

  interface Assistant {
    String chat(@MemoryId String chatId, @UserMessage String question);
  }

  private Analyst() {}

  /**
   * Takes a base URL and a model's name, with the key in OPENAI_API_KEY, or nothing for a script.
   */
  public static void main(String[] args) throws IOException {
    List<byte[]> charts;
    if (args.length == 0) {
      try (ScriptedModel scripted = script()) {
        charts = analyse(model(scripted.url(), "scripted", "unused"));
      }
    } else if (args.length == 2) {
      charts =
          analyse(
              model(args[0], args[1], System.getenv().getOrDefault("OPENAI_API_KEY", "unused")));
    } else {
      throw new IllegalArgumentException("Give a base URL and a model's name, or no arguments.");
    }
    for (byte[] chart : charts) {
      System.out.println("Saved " + Files.write(Files.createTempFile("chart", ".png"), chart));
    }
  }

  static List<byte[]> analyse(ChatModel model) throws IOException {
    String csv = resource("/dev/cordon/sales.csv");
    List<byte[]> charts = new CopyOnWriteArrayList<>();
    SandboxSpec spec = SandboxSpec.builder().agent("analyst").build();
    try (Sandboxes sandboxes = Sandboxes.builder(Gvisor.local()).build();
        SandboxTools tools =
            SandboxTools.builder(sandboxes, spec)
                .onResult((conversation, result) -> charts.addAll(result.images()))
                .build()) {
      Assistant assistant =
          AiServices.builder(Assistant.class)
              .chatModel(model)
              .chatMemoryProvider(id -> MessageWindowChatMemory.withMaxMessages(40))
              .toolProvider(SandboxToolProvider.byMemoryId(tools))
              .toolExecutionErrorHandler(ToolExecutionErrorHandler.failInvocation())
              .toolArgumentsErrorHandler(ToolArgumentsErrorHandler.sendExceptionMessageToLlm())
              .build();

      tools.session(Conversation.of("chat-1")).files().write("sales.csv", csv);
      System.out.println(assistant.chat("chat-1", TOTAL));
      System.out.println(assistant.chat("chat-1", CHART));
    }
    return charts;
  }

  static ChatModel model(String url, String name, String key) {
    return OpenAiChatModel.builder().baseUrl(url).modelName(name).apiKey(key).build();
  }

  static ScriptedModel script() throws IOException {
    return new ScriptedModel()
        .on(TOTAL, resource("/dev/cordon/python/script/total.py"), "The total revenue is 158,800.")
        .on(
            CHART,
            resource("/dev/cordon/python/script/chart.py"),
            "Here is the chart. West leads.");
  }

  static String resource(String name) throws IOException {
    try (InputStream in = requireNonNull(Analyst.class.getResourceAsStream(name), name)) {
      return new String(in.readAllBytes(), UTF_8);
    }
  }
}
