package dev.cordon.sandbox.langchain4j;

import dev.cordon.sandbox.tools.Conversation;
import dev.cordon.sandbox.tools.SandboxTools;
import dev.langchain4j.code.CodeExecutionEngine;
import dev.langchain4j.exception.ToolExecutionException;
import java.util.Collections;
import java.util.Objects;

/**
 * Runs Python in one conversation's sandbox, and keeps its variables between calls.
 *
 * <pre>{@code
 * CodeExecutionEngine engine = SandboxCodeEngine.of(tools, Conversation.of("chat-1"));
 * String answer = engine.execute("6 * 7");
 * }</pre>
 *
 * <p>Everyone who calls one engine shares its sandbox. An engine holds nothing that needs closing,
 * so make one for each conversation, or for each call.
 */
public final class SandboxCodeEngine implements CodeExecutionEngine {
  private final SandboxExecutor executor;

  private SandboxCodeEngine(SandboxExecutor executor) {
    this.executor = executor;
  }

  /** Returns the engine of this conversation. It opens no session. */
  public static SandboxCodeEngine of(SandboxTools tools, Conversation conversation) {
    Objects.requireNonNull(conversation, "conversation");
    return new SandboxCodeEngine(new SandboxExecutor(tools, conversation, "run_code", false));
  }

  /**
   * Returns what the {@code run_code} tool would tell the model, the code's own errors included.
   *
   * @throws ToolExecutionException if the sandbox cannot be opened or a hook throws. Its message is
   *     safe for a model to read, and the real exception is the cause of its cause
   */
  @Override
  public String execute(String code) {
    // A model that leaves out a @Tool's argument makes it null, which Map.of would not take.
    return executor.call(Collections.singletonMap("code", code)).text();
  }
}
