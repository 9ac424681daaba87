package dev.cordon.sandbox.adk;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.adk.agents.CallbackContext;
import com.google.adk.agents.InvocationContext;
import com.google.adk.codeexecutors.BaseCodeExecutor;
import com.google.adk.codeexecutors.CodeExecutionUtils.CodeExecutionInput;
import com.google.adk.codeexecutors.CodeExecutionUtils.CodeExecutionResult;
import com.google.adk.codeexecutors.CodeExecutionUtils.File;
import com.google.adk.models.LlmRequest;
import com.google.adk.models.LlmResponse;
import com.google.adk.sessions.Session;
import dev.cordon.sandbox.SandboxException;
import dev.cordon.sandbox.internal.Require;
import dev.cordon.sandbox.tools.Conversation;
import dev.cordon.sandbox.tools.SandboxTools;
import dev.cordon.sandbox.tools.ToolDefinition;
import dev.cordon.sandbox.tools.ToolImage;
import dev.cordon.sandbox.tools.ToolResult;
import dev.cordon.sandbox.tools.internal.ForModel;
import io.reactivex.rxjava3.core.Maybe;
import java.net.URLEncoder;
import java.util.ArrayList;
import java.util.Base64;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * Runs the Python blocks that an ADK agent writes, in one sandbox for each ADK session.
 *
 * <pre>{@code
 * SandboxCodeExecutor executor = SandboxCodeExecutor.builder(tools).build();
 * LlmAgent agent = LlmAgent.builder()
 *     .name("analyst")
 *     .model(model)
 *     .codeExecutor(executor)
 *     .beforeModelCallback(executor::prepareRequest)
 *     .build();
 * }</pre>
 *
 * <p>Files that the user attached to a message are put in {@code /workspace} before code runs.
 * Charts come back as output files, which ADK saves as artifacts. It is thread-safe.
 */
public final class SandboxCodeExecutor extends BaseCodeExecutor {
  private static final String RUN_CODE = "run_code";

  private final SandboxTools tools;
  private final Function<InvocationContext, @Nullable Conversation> conversations;
  private final @Nullable Integer errorRetryAttempts;
  private final boolean showsImages;
  private final Uploads uploads = new Uploads();

  private SandboxCodeExecutor(Builder builder) {
    tools = builder.tools;
    conversations = builder.conversations;
    errorRetryAttempts = builder.errorRetryAttempts;
    showsImages = builder.showsImages;
  }

  /** Starts an executor. The tools stay the application's to close. */
  public static Builder builder(SandboxTools tools) {
    return new Builder(tools);
  }

  /**
   * Returns the conversation that an ADK session has by default, to pass to {@link
   * SandboxTools#session} or {@link SandboxTools#release}. Its id is {@code APP/SESSION}, and its
   * user is ADK's.
   */
  public static Conversation conversationOf(Session session) {
    // Encoded, or the app "a/b" with the session "c" would share a sandbox with "a" and "b/c".
    return Conversation.of(URLEncoder.encode(session.appName(), UTF_8) + "/" + session.id())
        .withUser(session.userId());
  }

  /**
   * A {@code beforeModelCallback} that tells the model how to run code and what its sandbox may
   * reach, which ADK gives an executor no way to do. It also names each attached file, and leaves
   * the content out of the request unless it is an image, audio, video or PDF.
   *
   * @return nothing, so that the model is called
   */
  public Maybe<LlmResponse> prepareRequest(CallbackContext context, LlmRequest.Builder request) {
    String description =
        tools.definitions(conversation(context.invocationContext())).stream()
            .filter(tool -> tool.name().equals(RUN_CODE))
            .map(ToolDefinition::description)
            .findFirst()
            .orElseThrow();
    Prompt.prepare(request, description);
    return showsImages ? Charts.show(context, request, Charts::ofCode).toMaybe() : Maybe.empty();
  }

  /**
   * Runs one block. A failure or a denial is a result, which the model reads.
   *
   * @throws SandboxException if there is no conversation or spec, or no sandbox can be opened
   */
  @Override
  public CodeExecutionResult executeCode(InvocationContext context, CodeExecutionInput input) {
    Conversation conversation = conversation(context);
    List<String> text =
        new ArrayList<>(
            uploads.deliver(
                tools.session(conversation), Upload.all(context.session(), input.inputFiles())));
    ToolResult result = tools.call(conversation, RUN_CODE, Map.of("code", input.code()));
    ForModel shown =
        showsImages ? ForModel.of(result) : new ForModel(result.text(), result.pictures());
    text.add(shown.text());
    List<File> charts = shown.images().stream().map(SandboxCodeExecutor::chart).toList();
    if (showsImages && result.isError() && !charts.isEmpty()) {
      // ADK names them only after a success.
      text.add(Charts.SAVED + charts.stream().map(File::name).toList());
    }

    CodeExecutionResult.Builder reply = CodeExecutionResult.builder().outputFiles(charts);
    // ADK takes any stderr for a failure, and then shows the model nothing else.
    String all = String.join("\n", text);
    return (result.isError() ? reply.stderr(all) : reply.stdout(all)).build();
  }

  private static File chart(ToolImage image) {
    return File.builder()
        .name(Charts.name(image))
        .mimeType(image.mimeType())
        .content(Base64.getEncoder().encodeToString(image.bytes()))
        .build();
  }

  private Conversation conversation(InvocationContext context) {
    Conversation conversation = conversations.apply(context);
    if (conversation == null) {
      throw Require.invalid(
          "The executor's conversation function returned null, so nothing was run. Have it name a"
              + " conversation for every invocation.");
    }
    return conversation;
  }

  /** Returns true: variables and files are kept from one block to the next. */
  @Override
  public boolean stateful() {
    return true;
  }

  @Override
  public int errorRetryAttempts() {
    return Objects.requireNonNullElse(errorRetryAttempts, super.errorRetryAttempts());
  }

  /** Builds a {@link SandboxCodeExecutor}. */
  public static final class Builder {
    private final SandboxTools tools;
    private Function<InvocationContext, @Nullable Conversation> conversations =
        context -> conversationOf(context.session());
    private @Nullable Integer errorRetryAttempts;
    private boolean showsImages;

    private Builder(SandboxTools tools) {
      this.tools = Objects.requireNonNull(tools, "tools");
    }

    /**
     * Chooses each invocation's conversation, in place of {@link #conversationOf}: to add a tenant,
     * say. Use nothing that the model can set. If it returns null, the invocation fails.
     */
    public Builder conversation(Function<InvocationContext, @Nullable Conversation> conversations) {
      this.conversations = Objects.requireNonNull(conversations, "conversations");
      return this;
    }

    /**
     * Sets how many blocks in a row may fail before ADK runs no more in that turn. The default is
     * ADK's, which is 2.
     */
    public Builder errorRetryAttempts(int attempts) {
      Require.that(attempts >= 1, "errorRetryAttempts must be at least 1, not " + attempts + ".");
      errorRetryAttempts = attempts;
      return this;
    }

    /** Has {@link #prepareRequest} show the model its charts. The model must take images. */
    public Builder withImages() {
      showsImages = true;
      return this;
    }

    /** Returns the executor. */
    public SandboxCodeExecutor build() {
      return new SandboxCodeExecutor(this);
    }
  }
}
