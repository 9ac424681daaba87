package dev.cordon.sandbox.tools;

import dev.cordon.sandbox.SandboxException;
import dev.cordon.sandbox.SandboxProvider;
import dev.cordon.sandbox.SandboxSession;
import dev.cordon.sandbox.SandboxSpec;
import dev.cordon.sandbox.core.Sandboxes;
import dev.cordon.sandbox.internal.Require;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.BiConsumer;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Tools that let a model run code and commands and work with files, in one sandbox for each
 * conversation.
 *
 * <pre>{@code
 * SandboxTools tools = SandboxTools.builder(sandboxes, SandboxSpec.builder().agent("analyst").build())
 *     .onResult((conversation, result) -> result.images().forEach(ui::show))
 *     .build();
 * ToolResult result = tools.call(Conversation.of("chat-1"), "run_code", Map.of("code", "6 * 7"));
 * }</pre>
 *
 * <p>The tools are {@code run_code}, {@code run_command}, {@code read_file}, {@code write_file} and
 * {@code list_files}, to which a {@link Toolset} and {@link CustomTool} add more. None has an
 * argument that picks a policy or a session. Build one instance for the application and share it:
 * it is thread-safe.
 */
public final class SandboxTools implements AutoCloseable {
  private static final int MOST_REMEMBERED = 50_000;

  private final Toolbox toolbox;
  private final Sessions sessions;
  private final @Nullable SandboxSpec sharedSpec;
  private final List<BiConsumer<Conversation, ToolResult>> onResult;
  private final int tokenBudget;
  private final boolean savesEachCall;

  private SandboxTools(Builder builder) {
    // Not by its capabilities, since building the tools must ask no backend.
    boolean hasShell = !(builder.provider instanceof Sandboxes sandboxes) || sandboxes.hasShell();
    toolbox = new Toolbox(builder.toolsets, hasShell, builder.own, builder.tokenBudget);
    sessions =
        new Sessions(
            builder.provider,
            builder.workspaceEach ? withOwnWorkspace(builder.resolver) : builder.resolver,
            builder.idle,
            List.copyOf(builder.onOpen),
            MOST_REMEMBERED);
    sharedSpec =
        builder.workspaceEach && builder.sharedSpec != null
            ? Conversation.of("any").withOwnWorkspace(builder.sharedSpec)
            : builder.sharedSpec;
    onResult = List.copyOf(builder.onResult);
    tokenBudget = builder.tokenBudget;
    savesEachCall = builder.savesEachCall;
  }

  private static Function<Conversation, @Nullable SandboxSpec> withOwnWorkspace(
      Function<Conversation, @Nullable SandboxSpec> resolver) {
    return conversation -> {
      SandboxSpec spec = resolver.apply(conversation);
      return spec == null ? null : conversation.withOwnWorkspace(spec);
    };
  }

  /** Starts tools whose conversations all get the same policy, each in a sandbox of its own. */
  public static Builder builder(SandboxProvider provider, SandboxSpec spec) {
    return new Builder(provider, conversation -> spec, Require.given(spec, "A spec"));
  }

  /**
   * Starts tools that ask the resolver for each conversation's spec. It is asked to describe the
   * tools and to open a session. If it returns null or throws, so does the call.
   */
  public static Builder builder(
      SandboxProvider provider, Function<Conversation, @Nullable SandboxSpec> resolver) {
    return new Builder(provider, Require.given(resolver, "A resolver"), null);
  }

  /** Describes the tools, with what this conversation's sandbox may reach. It opens no session. */
  public List<ToolDefinition> definitions(Conversation conversation) {
    return toolbox.definitions(sessions.summary(conversation));
  }

  /**
   * Describes the tools to a framework that asks before there is a conversation. With a resolver,
   * they cannot name the hosts that are allowed, or the host functions.
   */
  public List<ToolDefinition> definitions() {
    return toolbox.definitions(sharedSpec == null ? null : PolicySummary.of(sharedSpec));
  }

  /**
   * Runs one of the model's tool calls, opening the conversation's session if need be. What the
   * model can mend, such as a bad argument or a missing file, comes back as a result.
   *
   * @throws SandboxException if there is no spec, the session cannot be opened, or the thread is
   *     interrupted
   */
  public ToolResult call(Conversation conversation, String tool, Map<String, ?> arguments) {
    ToolResult result = new ToolResult(tool, perform(conversation, tool, arguments), tokenBudget);
    onResult.forEach(listener -> listener.accept(conversation, result));
    return result;
  }

  private Report perform(Conversation conversation, String name, Map<String, ?> given) {
    Function<SandboxSession, Report> action;
    try {
      action = toolbox.prepare(conversation, name, given);
    } catch (SandboxException e) {
      return Report.refusal(e.getMessage());
    }
    return sessions.during(conversation, session -> perform(conversation, session, action));
  }

  private Report perform(
      Conversation conversation, SandboxSession session, Function<SandboxSession, Report> action) {
    Report report;
    try {
      report = action.apply(session);
    } catch (SandboxException e) {
      if (e.code() == SandboxException.Code.INTERRUPTED) {
        throw e;
      }
      report =
          Report.refusal(
              e.code() == SandboxException.Code.SESSION_ENDED ? Report.ENDED : e.getMessage());
    }
    try {
      report.background(session.takeBackgroundOutput());
    } catch (SandboxException e) {
      // The session is paused or has ended, which the result or the next one says.
      if (e.code() == SandboxException.Code.INTERRUPTED) {
        throw e;
      }
    }
    if (session.restored().isPresent()) {
      report.outlastsItsSandbox();
      if (savesEachCall) {
        Keeping.save(session, report);
      }
    }
    sessions
        .takeNotice(conversation, session)
        .map(toolbox::afterReopening)
        .ifPresent(report::notice);
    return report;
  }

  /**
   * Returns the conversation's session, opening it if need be, so that the application can upload
   * files or change its policy. It may be a new one at each call, so do not keep it.
   */
  public SandboxSession session(Conversation conversation) {
    return sessions.get(conversation);
  }

  /** Closes the conversation's session, if it has one. A later call opens a new one. */
  public void release(Conversation conversation) {
    sessions.release(conversation);
  }

  /** Closes every conversation's session and refuses further calls. The provider stays open. */
  @Override
  public void close() {
    sessions.close();
  }

  /** Builds {@link SandboxTools}. */
  public static final class Builder {
    private final SandboxProvider provider;
    private final Function<Conversation, @Nullable SandboxSpec> resolver;
    private final @Nullable SandboxSpec sharedSpec;
    private final List<BiConsumer<Conversation, SandboxSession>> onOpen = new ArrayList<>();
    private final List<BiConsumer<Conversation, ToolResult>> onResult = new ArrayList<>();
    private Duration idle = Duration.ofMinutes(10);
    private boolean workspaceEach;
    private boolean savesEachCall = true;
    private int tokenBudget = 4000;
    private Set<Toolset> toolsets = Set.of(Toolset.BASIC);
    private final List<CustomTool> own = new ArrayList<>();

    private Builder(
        SandboxProvider provider,
        Function<Conversation, @Nullable SandboxSpec> resolver,
        @Nullable SandboxSpec sharedSpec) {
      this.provider = Require.given(provider, "A provider");
      this.resolver = resolver;
      this.sharedSpec = sharedSpec;
    }

    /**
     * Adds a hook that prepares each session, a reopened one too, before any tool call reaches it.
     * If it throws, the session is closed and the call throws.
     */
    public Builder onOpen(BiConsumer<Conversation, SandboxSession> hook) {
      onOpen.add(Require.given(hook, "A hook"));
      return this;
    }

    /** Chooses which of Cordon's tools are offered. The default is {@link Toolset#BASIC}. */
    public Builder toolset(Toolset toolset) {
      return toolsets(toolset);
    }

    /** Like {@link #toolset}, for all the tools of several sets. */
    public Builder toolsets(Toolset... sets) {
      toolsets =
          Stream.of(sets).map(set -> Require.given(set, "A toolset")).collect(Collectors.toSet());
      return this;
    }

    /** Adds a tool of the application's own. No other tool may have its name. */
    public Builder tool(CustomTool tool) {
      own.add(Require.given(tool, "A tool"));
      return this;
    }

    /** Adds a listener that gets every result, with its charts, before the model does. */
    public Builder onResult(BiConsumer<Conversation, ToolResult> listener) {
      onResult.add(Require.given(listener, "A listener"));
      return this;
    }

    /**
     * Gives each conversation a lasting workspace that is named by its id, so that it goes on in
     * any JVM with the same store. If the spec has a workspace, that one's settings apply.
     */
    public Builder workspacePerConversation() {
      workspaceEach = true;
      return this;
    }

    /**
     * Sets whether a lasting workspace is saved after each call, before the result returns, as it
     * is by default. Otherwise a JVM that is killed loses all since its session opened.
     */
    public Builder saveAfterEachCall(boolean saves) {
      savesEachCall = saves;
      return this;
    }

    /** Sets the {@code idle} limit of each spec that has none. The default is 10 minutes. */
    public Builder idle(Duration idle) {
      this.idle = Require.positive(idle, "idle");
      return this;
    }

    /**
     * Cuts the text of each result to about this many tokens, at three bytes of UTF-8 to a token.
     * The default is 4,000.
     */
    public Builder tokenBudget(int tokens) {
      Require.that(tokens >= 200, "A token budget must be at least 200, not " + tokens + ".");
      tokenBudget = tokens;
      return this;
    }

    /** Returns the tools. No session is opened yet. */
    public SandboxTools build() {
      return new SandboxTools(this);
    }
  }
}
