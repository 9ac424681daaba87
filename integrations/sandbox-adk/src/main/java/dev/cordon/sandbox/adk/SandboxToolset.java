package dev.cordon.sandbox.adk;

import com.google.adk.agents.InvocationContext;
import com.google.adk.agents.ReadonlyContext;
import com.google.adk.models.LlmRequest;
import com.google.adk.tools.BaseTool;
import com.google.adk.tools.BaseToolset;
import com.google.adk.tools.ToolContext;
import com.google.genai.types.FunctionDeclaration;
import com.google.genai.types.Part;
import dev.cordon.sandbox.internal.Require;
import dev.cordon.sandbox.tools.Conversation;
import dev.cordon.sandbox.tools.SandboxTools;
import dev.cordon.sandbox.tools.ToolDefinition;
import dev.cordon.sandbox.tools.ToolResult;
import dev.cordon.sandbox.tools.internal.ForModel;
import io.reactivex.rxjava3.core.Completable;
import io.reactivex.rxjava3.core.Flowable;
import io.reactivex.rxjava3.core.Single;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * Gives an ADK agent the sandbox tools as functions, with one sandbox for each ADK session.
 *
 * <pre>{@code
 * LlmAgent agent = LlmAgent.builder().name("coder").model(model).tools(SandboxToolset.of(tools)).build();
 * }</pre>
 *
 * <p>What the model can mend comes back to it as a result. Any other failure fails the invocation.
 */
public final class SandboxToolset implements BaseToolset {
  private final SandboxTools tools;
  private final Function<InvocationContext, @Nullable Conversation> conversations;
  private final boolean showsImages;

  private SandboxToolset(
      SandboxTools tools,
      Function<InvocationContext, @Nullable Conversation> conversations,
      boolean showsImages) {
    this.tools = Require.given(tools, "The tools");
    this.conversations = Require.given(conversations, "A function for the conversation");
    this.showsImages = showsImages;
  }

  /** Uses {@link SandboxCodeExecutor#conversationOf}, so an executor shares the sandbox. */
  public static SandboxToolset of(SandboxTools tools) {
    return of(tools, context -> SandboxCodeExecutor.conversationOf(context.session()));
  }

  /**
   * Asks the application for each invocation's conversation. Use nothing that the model can set. If
   * the function returns null, the invocation fails.
   */
  public static SandboxToolset of(
      SandboxTools tools, Function<InvocationContext, @Nullable Conversation> conversations) {
    return new SandboxToolset(tools, conversations, false);
  }

  /** Returns a toolset that saves charts and pictures as artifacts, and shows them to the model. */
  public SandboxToolset withImages() {
    return new SandboxToolset(tools, conversations, true);
  }

  @Override
  public Flowable<BaseTool> getTools(@Nullable ReadonlyContext context) {
    return Flowable.defer(
            () ->
                Flowable.fromIterable(
                    context == null
                        ? tools.definitions()
                        : tools.definitions(conversation(context))))
        .map(SandboxTool::new);
  }

  @Override
  public Completable processLlmRequest(LlmRequest.Builder request, ToolContext context) {
    return showsImages
        ? Completable.defer(() -> Charts.show(context, request, Charts::ofTool))
        : Completable.complete();
  }

  private Conversation conversation(ReadonlyContext context) {
    Conversation conversation = conversations.apply(context.invocationContext());
    if (conversation == null) {
      throw Require.invalid(
          "The function given to SandboxToolset.of found no conversation for this invocation, so"
              + " nothing was run.");
    }
    return conversation;
  }

  /** Does nothing: the tools stay the application's to close. */
  @Override
  public void close() {}

  private final class SandboxTool extends BaseTool {
    private final ToolDefinition definition;

    SandboxTool(ToolDefinition definition) {
      super(definition.name(), definition.description());
      this.definition = definition;
    }

    @Override
    public Optional<FunctionDeclaration> declaration() {
      return Optional.of(
          FunctionDeclaration.builder()
              .name(name())
              .description(description())
              .parametersJsonSchema(definition.inputSchema())
              .build());
    }

    @Override
    public Single<Map<String, Object>> runAsync(
        Map<String, Object> arguments, ToolContext context) {
      return Single.defer(
          () -> respond(tools.call(conversation(context), name(), arguments), context));
    }

    private Single<Map<String, Object>> respond(ToolResult result, ToolContext context) {
      ForModel shown = showsImages ? ForModel.of(result) : new ForModel(result.text(), List.of());
      Map<String, Object> response = new LinkedHashMap<>();
      response.put(result.isError() ? "error" : "output", shown.text());
      if (!shown.images().isEmpty()) {
        response.put(Charts.KEY, shown.images().stream().map(Charts::name).toList());
      }
      return Flowable.fromIterable(shown.images())
          .concatMapCompletable(
              image ->
                  context.saveArtifact(
                      Charts.name(image), Part.fromBytes(image.bytes(), image.mimeType())))
          .toSingleDefault(response);
    }
  }
}
