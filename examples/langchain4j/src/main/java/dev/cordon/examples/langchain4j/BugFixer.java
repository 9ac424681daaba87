package dev.cordon.examples.langchain4j;

import static java.util.Objects.requireNonNull;

import dev.cordon.examples.scripted.ScriptedModel;
import dev.cordon.examples.scripted.ScriptedModel.Step;
import dev.cordon.sandbox.SandboxSpec;
import dev.cordon.sandbox.core.Sandboxes;
import dev.cordon.sandbox.gvisor.Gvisor;
import dev.cordon.sandbox.langchain4j.SandboxToolProvider;
import dev.cordon.sandbox.tools.Conversation;
import dev.cordon.sandbox.tools.SandboxTools;
import dev.cordon.sandbox.tools.Toolset;
import dev.cordon.sandbox.tools.WorkspaceMark;
import dev.langchain4j.model.chat.ChatModel;
import dev.langchain4j.service.AiServices;
import dev.langchain4j.service.tool.ToolArgumentsErrorHandler;
import dev.langchain4j.service.tool.ToolExecutionErrorHandler;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/** Has a model mend a copy of a Git repository, and prints the diff. Its work goes to stderr. */
public final class BugFixer {
  static final String TASK = "A test fails in /workspace. Mend the code, and check the server too.";

  interface Coder {
    String work(String task);
  }

  private BugFixer() {}

  /**
   * Takes a base URL, a model's name, a repository's folder and a task, with the key in
   * OPENAI_API_KEY. With no arguments, it makes a small repository and follows a script.
   */
  public static void main(String[] args) throws IOException, InterruptedException {
    if (args.length == 0) {
      Path shop = shop(Files.createTempDirectory("shop"));
      System.err.println("The repository is " + shop);
      try (ScriptedModel scripted = script()) {
        System.out.print(fix(Analyst.model(scripted.url(), "scripted", "unused"), shop, TASK));
      }
    } else if (args.length == 4) {
      String key = System.getenv().getOrDefault("OPENAI_API_KEY", "unused");
      System.out.print(fix(Analyst.model(args[0], args[1], key), Path.of(args[2]), args[3]));
    } else {
      throw new IllegalArgumentException("Give URL MODEL FOLDER TASK, or no arguments.");
    }
  }

  static String fix(ChatModel model, Path repository, String task) {
    SandboxSpec spec = SandboxSpec.builder().agent("coder").build();
    Conversation chat = Conversation.of("bug-1");
    try (Sandboxes sandboxes = Sandboxes.builder(Gvisor.local()).build();
        SandboxTools tools =
            SandboxTools.builder(sandboxes, spec)
                .toolset(Toolset.CODING)
                .onOpen((conversation, session) -> session.files().upload(repository, "."))
                .onResult(
                    (conversation, result) ->
                        System.err.print(result.tool() + "\n" + result.text().indent(2)))
                .build()) {
      Coder coder =
          AiServices.builder(Coder.class)
              .chatModel(model)
              .toolProvider(SandboxToolProvider.of(tools, request -> chat))
              .toolExecutionErrorHandler(ToolExecutionErrorHandler.failInvocation())
              .toolArgumentsErrorHandler(ToolArgumentsErrorHandler.sendExceptionMessageToLlm())
              .build();
      try (WorkspaceMark mark = WorkspaceMark.of(tools.session(chat))) {
        System.err.println(coder.work(task));
        return mark.diff(tools.session(chat));
      }
    }
  }

  /** Each step goes on only if its result has the text that the next one rests on. */
  static ScriptedModel script() {
    String get =
        "python3 -c \"import urllib.request as r;"
            + " print(r.urlopen('http://localhost:8000/10').read())\"";
    String newTest =
        """
        --- a/test_prices.py
        +++ b/test_prices.py
        @@ -11 +11,4 @@
                 self.assertEqual(total(10), 2000)
        +
        +    def test_eleven_get_it_too(self) -> None:
        +        self.assertEqual(total(11), 2200)
        """;
    return new ScriptedModel()
        .onSteps(
            TASK,
            List.of(
                new Step("run_command", Map.of("command", "git log --oneline"), "Open the shop"),
                new Step("find_files", Map.of("glob", "test_*.py"), "test_prices.py"),
                new Step("run_command", Map.of("command", "python3 -m unittest"), "2500 != 2000"),
                new Step("search_files", Map.of("pattern", "def discount"), "prices.py:7:"),
                new Step(
                    "read_file",
                    Map.of("path", "prices.py", "start_line", 7),
                    "9\t    return 20 if count > BULK"),
                new Step(
                    "edit_file",
                    Map.of("path", "prices.py", "old_text", "> BULK", "new_text", ">= BULK"),
                    "at line 9"),
                new Step("apply_patch", Map.of("patch", newTest), "Patched"),
                new Step("run_command", Map.of("command", "python3 -m unittest"), "\nOK\n"),
                new Step(
                    "start_process",
                    Map.of("command", "python3 server.py", "name", "web", "wait_for", "Listening"),
                    "web is running"),
                new Step("run_command", Map.of("command", get), "2000 cents"),
                new Step(
                    "read_process", Map.of("name", "web", "wait_for", "GET /10"), "HTTP/1.1\" 200"),
                new Step("stop_process", Map.of("name", "web"), "web has ended")),
            "An order of exactly ten missed the discount. The tests pass, and the server agrees.");
  }

  /** Makes a repository with a bug in an empty folder. */
  static Path shop(Path folder) throws IOException, InterruptedException {
    for (String name : List.of("prices.py", "server.py", "test_prices.py")) {
      try (InputStream in = BugFixer.class.getResourceAsStream("/dev/cordon/python/shop/" + name)) {
        Files.copy(requireNonNull(in, name), folder.resolve(name));
      }
    }
    Files.writeString(folder.resolve(".gitignore"), "__pycache__/\n");
    git(folder, "init", "-q");
    git(folder, "add", ".");
    git(
        folder,
        "-c",
        "user.name=Shop",
        "-c",
        "user.email=shop@example.com",
        "commit",
        "-q",
        "--no-gpg-sign",
        "-m",
        "Open the shop");
    return folder;
  }

  static void git(Path folder, String... arguments) throws IOException, InterruptedException {
    List<String> command = Stream.concat(Stream.of("git"), Stream.of(arguments)).toList();
    Process git =
        new ProcessBuilder(command)
            .directory(folder.toFile())
            .redirectOutput(ProcessBuilder.Redirect.DISCARD)
            .redirectError(ProcessBuilder.Redirect.INHERIT)
            .start();
    if (git.waitFor() != 0) {
      throw new IOException(command + " failed.");
    }
  }
}
