package dev.cordon.examples.agents;

import dev.cordon.examples.scripted.ScriptedModel;
import dev.cordon.examples.scripted.ScriptedModel.Step;
import dev.cordon.sandbox.AuditEvent;
import dev.cordon.sandbox.SandboxProvider;
import dev.cordon.sandbox.SandboxSpec;
import dev.cordon.sandbox.core.Sandboxes;
import dev.cordon.sandbox.gvisor.Gvisor;
import dev.cordon.sandbox.langchain4j.SandboxToolProvider;
import dev.cordon.sandbox.tools.Conversation;
import dev.cordon.sandbox.tools.SandboxTools;
import dev.cordon.sandbox.tools.Toolset;
import dev.langchain4j.model.chat.ChatModel;
import dev.langchain4j.model.openai.OpenAiChatModel;
import dev.langchain4j.service.AiServices;
import dev.langchain4j.service.tool.ToolArgumentsErrorHandler;
import dev.langchain4j.service.tool.ToolExecutionErrorHandler;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;

/** A model that uses a desktop: it opens an editor, types a note and saves it through the menu. */
public final class DesktopAgent {
  static final String TASK = "Write a greeting in the editor l3afpad, and save it as note.txt.";
  static final String NOTE = "--Grüße aus der Sandbox\nこんにちは、世界 🎉\n";

  interface Operator {
    String work(String task);
  }

  private DesktopAgent() {}

  /** Follows a script, and saves the screenshots in the folder that the argument names. */
  public static void main(String[] args) throws IOException {
    Path folder = Files.createDirectories(Path.of(args.length > 0 ? args[0] : "screenshots"));
    List<byte[]> screenshots = new ArrayList<>();
    try (ScriptedModel scripted = script();
        Sandboxes sandboxes = Sandboxes.builder(Gvisor.local()).audit(DesktopAgent::show).build()) {
      System.out.print(writeANote(sandboxes, model(scripted), screenshots::add));
    }
    for (int index = 0; index < screenshots.size(); index++) {
      Files.write(folder.resolve("desktop-" + (index + 1) + ".png"), screenshots.get(index));
    }
  }

  /** Returns the file that the model saved. */
  static String writeANote(SandboxProvider sandboxes, ChatModel model, Consumer<byte[]> shown) {
    SandboxSpec spec = SandboxSpec.builder().agent("operator").build();
    Conversation chat = Conversation.of("note-1");
    try (SandboxTools tools =
        SandboxTools.builder(sandboxes, spec)
            .toolset(Toolset.DESKTOP)
            .onOpen((conversation, session) -> session.desktop(1600, 1000))
            .onResult((conversation, result) -> result.images().forEach(shown))
            .build()) {
      Operator operator =
          AiServices.builder(Operator.class)
              .chatModel(model)
              .toolProvider(SandboxToolProvider.of(tools, request -> chat).withImages())
              .chatRequestTransformer(SandboxToolProvider::imagesAsUserMessages)
              .toolExecutionErrorHandler(ToolExecutionErrorHandler.failInvocation())
              .toolArgumentsErrorHandler(ToolArgumentsErrorHandler.sendExceptionMessageToLlm())
              .build();
      operator.work(TASK);
      return tools.session(chat).files().readString("note.txt");
    }
  }

  static ChatModel model(ScriptedModel scripted) {
    return OpenAiChatModel.builder()
        .baseUrl(scripted.url())
        .modelName("scripted")
        .apiKey("unused")
        .build();
  }

  /** The places are those of the screenshots, which are smaller than the screen. */
  static ScriptedModel script() {
    Step look = new Step("screenshot", Map.of(), "1280x800");
    // A script cannot see that the dialog is still opening, as a model would, so it asks.
    String dialog =
        "until DISPLAY=:1 xdotool getwindowfocus getwindowname | grep -q Save; do sleep .1; done";
    String saved = "until test -s note.txt; do sleep .1; done";
    return new ScriptedModel()
        .onSteps(
            TASK,
            List.of(
                new Step("launch_program", Map.of("command", "l3afpad"), "window is open"),
                look,
                new Step("left_click", Map.of("coordinate", List.of(640, 400)), "Done"),
                new Step("type", Map.of("text", NOTE), "Done"),
                new Step("left_click", Map.of("coordinate", List.of(415, 239)), "Done"),
                look,
                new Step("left_click", Map.of("coordinate", List.of(436, 299)), "Done"),
                new Step("run_command", Map.of("command", dialog), "code 0"),
                new Step("type", Map.of("text", "/workspace/note.txt"), "Done"),
                look,
                new Step("key", Map.of("text", "Return"), "Done"),
                new Step("run_command", Map.of("command", saved), "code 0"),
                new Step("zoom", Map.of("region", List.of(380, 200, 900, 400)), "enlarged")),
            "The note is saved.");
  }

  private static void show(AuditEvent event) {
    if (event.type() == AuditEvent.Type.DESKTOP_ACTION) {
      System.out.println(event.details());
    }
  }
}
