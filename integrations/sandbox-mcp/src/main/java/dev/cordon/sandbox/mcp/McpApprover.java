package dev.cordon.sandbox.mcp;

import dev.cordon.sandbox.Approval;
import dev.cordon.sandbox.ApprovalRequest;
import dev.cordon.sandbox.Approver;
import dev.cordon.sandbox.internal.EgressRule;
import java.util.Deque;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentLinkedDeque;
import org.jspecify.annotations.Nullable;
import reactor.core.publisher.Mono;

/**
 * Asks an MCP client's user, through elicitation. Give the same one to the spec and to one server.
 *
 * <pre>{@code
 * McpApprover approver = McpApprover.create();
 * SandboxTools tools = SandboxTools.builder(sandboxes, spec.approver(approver).build()).build();
 * SandboxMcpServer.serve(tools, Conversation.of("desktop"), System.in, System.out, approver);
 * }</pre>
 */
public final class McpApprover implements Approver {
  /** How the client of one tool call is asked. */
  interface Asker {
    Mono<Approval> ask(String message);
  }

  static final Asker CANNOT_ASK =
      message ->
          Mono.just(
              Approval.unanswered(
                  "this MCP client does not support elicitation, so the user cannot be asked, and"
                      + " trying again will not help."));

  static final Map<String, Object> FORM =
      Map.of(
          "type",
          "object",
          "properties",
          Map.of(
              "answer",
              Map.of(
                  "type", "string", "title", "Answer", "enum", List.of("deny", "once", "session"))),
          "required",
          List.of("answer"));

  private final Deque<Asker> calls = new ConcurrentLinkedDeque<>();

  private McpApprover() {}

  /** Returns an approver that denies everything until a server has it. */
  public static McpApprover create() {
    return new McpApprover();
  }

  /** Takes turns, so that a question that has lapsed is withdrawn before the next is sent. */
  @Override
  public synchronized Approval ask(ApprovalRequest request) {
    Asker newest = calls.peekLast();
    return newest == null
        ? Approval.unanswered("the user can be asked only while a tool call is under way.")
        : newest.ask(message(request)).blockOptional().orElseThrow();
  }

  /** Lets questions go to this asker for as long as the call runs. */
  <T> Mono<T> during(Asker asker, Mono<T> call) {
    return Mono.using(() -> calls.add(asker), added -> call, added -> calls.remove(asker));
  }

  private static String message(ApprovalRequest request) {
    return """
    Code in the sandbox wants to reach something that no rule allows. The code chose this text:

        %s

    "once" allows this one %s. "session" adds this rule until the sandbox ends:

        %s\
    """
        .formatted(
            request,
            request.method().isPresent() ? "request" : "connection",
            EgressRule.parse(request.rule()).shown());
  }

  /** Reads the result of an elicitation, whose action is the SDK's constant of either revision. */
  static Approval read(@Nullable Enum<?> action, @Nullable Map<String, Object> content) {
    Object answer = content == null ? null : content.get("answer");
    return switch (action == null ? "" : action.name()) {
      case "DECLINE" -> Approval.deny();
      case "ACCEPT" ->
          switch (answer instanceof String word ? word : "") {
            case "once" -> Approval.once();
            case "session" -> Approval.forSession();
            case "deny" -> Approval.deny();
            default -> Approval.unanswered("the client's answer was none of the choices.");
          };
      default -> Approval.unanswered("the question was dismissed.");
    };
  }
}
