package dev.cordon.examples.langchain4j;

import dev.cordon.examples.scripted.ScriptedModel;
import dev.cordon.sandbox.SandboxSpec;
import dev.cordon.sandbox.core.Backend;
import dev.cordon.sandbox.core.Sandboxes;
import dev.cordon.sandbox.langchain4j.LangChain4jFunctions;
import dev.cordon.sandbox.langchain4j.SandboxToolProvider;
import dev.cordon.sandbox.tools.SandboxTools;
import dev.langchain4j.agent.tool.P;
import dev.langchain4j.agent.tool.Tool;
import dev.langchain4j.memory.chat.MessageWindowChatMemory;
import dev.langchain4j.service.AiServices;
import dev.langchain4j.service.tool.ToolArgumentsErrorHandler;
import dev.langchain4j.service.tool.ToolExecutionErrorHandler;
import java.io.IOException;
import java.util.concurrent.atomic.AtomicInteger;

/** A model's code calls a Java tool 1,000 times in one run_code, and the model reads one number. */
public final class CodeMode {
  private static final String QUESTION = "What are the late ones among orders 0 to 999 worth?";

  record Order(int id, int cents, boolean late) {}

  /** An ordinary LangChain4j tool, which stands for a database. */
  static final class Orders {
    final AtomicInteger lookups = new AtomicInteger();

    @Tool(name = "find_order", value = "Looks an order up. It has an id, cents and late.")
    Order find(@P(name = "id", value = "The order's number") int id) {
      lookups.incrementAndGet();
      return new Order(id, 100 + id, id % 10 == 0);
    }
  }

  private CodeMode() {}

  /** Talks to a scripted model on loopback. */
  public static void main(String[] args) throws IOException {
    Orders orders = new Orders();
    try (ScriptedModel model = script()) {
      System.out.println(ask(model, orders));
    }
    System.out.println("The Java tool was called " + orders.lookups + " times.");
  }

  static String ask(ScriptedModel model, Orders orders) {
    SandboxSpec spec =
        SandboxSpec.builder().agent("support").functions(LangChain4jFunctions.from(orders)).build();
    try (Sandboxes sandboxes = Sandboxes.builder(Backend.local()).build();
        SandboxTools tools =
            SandboxTools.builder(sandboxes, spec)
                .onResult((conversation, result) -> System.out.println(result.text()))
                .build()) {
      return AiServices.builder(Analyst.Assistant.class)
          .chatModel(Analyst.model(model.url(), "scripted", "unused"))
          .chatMemoryProvider(id -> MessageWindowChatMemory.withMaxMessages(40))
          .toolProvider(SandboxToolProvider.byMemoryId(tools))
          .toolExecutionErrorHandler(ToolExecutionErrorHandler.failInvocation())
          .toolArgumentsErrorHandler(ToolArgumentsErrorHandler.sendExceptionMessageToLlm())
          .build()
          .chat("chat-1", QUESTION);
    }
  }

  static ScriptedModel script() throws IOException {
    String code = Analyst.resource("/dev/cordon/python/orders/late.py");
    return new ScriptedModel().on(QUESTION, code, "The late orders are worth 59,500 cents.");
  }
}
