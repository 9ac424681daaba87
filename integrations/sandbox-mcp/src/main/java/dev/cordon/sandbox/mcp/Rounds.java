package dev.cordon.sandbox.mcp;

import dev.cordon.sandbox.Approval;
import io.modelcontextprotocol.json.McpJsonMapper;
import io.modelcontextprotocol.modern.McpSchema.CallToolOutcome;
import io.modelcontextprotocol.modern.McpSchema.CallToolRequest;
import io.modelcontextprotocol.modern.McpSchema.CallToolResult;
import io.modelcontextprotocol.modern.McpSchema.ElicitFormRequest;
import io.modelcontextprotocol.modern.McpSchema.ElicitResult;
import io.modelcontextprotocol.modern.McpSchema.InputRequiredResult;
import io.modelcontextprotocol.modern.server.McpRequestContext;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import reactor.core.Disposable;
import reactor.core.Disposables;
import reactor.core.publisher.Mono;
import reactor.core.publisher.MonoSink;

/**
 * Elicitation from 2026-07-28 on, where a server sends no requests. It answers a call with its
 * question, and the client repeats the call with the answer. The work must not be done twice, so it
 * goes on meanwhile, and the repeated call takes it up by its {@code requestState}.
 */
final class Rounds {
  private static final String KEY = "approval";
  // The official clients fail a call after ten rounds, and its result would be lost.
  private static final int MOST_QUESTIONS = 8;
  private static final int MOST_PARKED = 32;

  private record Question(Call call, String message, CompletableFuture<Approval> answer) {}

  private final McpJsonMapper json;
  private final McpApprover approver;
  private final Map<String, Question> parked = new LinkedHashMap<>();

  Rounds(McpJsonMapper json, McpApprover approver) {
    this.json = json;
    this.approver = approver;
  }

  Mono<CallToolOutcome> answer(
      McpRequestContext context, CallToolRequest request, Supplier<Mono<CallToolOutcome>> work) {
    if (request.requestState() != null) {
      return resume(request);
    }
    if (!context.clientCapabilities().supportsElicitationForm()) {
      return approver.during(McpApprover.CANNOT_ASK, work.get());
    }
    Call call = new Call();
    call.work.update(
        approver
            .during(call, work.get())
            .map(Mono::just)
            .subscribe(call::end, e -> call.end(Mono.error(e))));
    return call.nextRound();
  }

  private Mono<CallToolOutcome> resume(CallToolRequest request) {
    Question question;
    synchronized (parked) {
      question = parked.remove(request.requestState());
    }
    if (question == null) {
      String text = "Error: This call has been continued already, or was left for too long.";
      Object error =
          Map.of("content", List.of(Map.of("type", "text", "text", text)), "isError", true);
      return Mono.just(json.convertValue(error, CallToolResult.class));
    }
    question.answer.complete(read(request.inputResponses()));
    return question.call.nextRound();
  }

  private Approval read(@Nullable Map<String, Object> responses) {
    try {
      Object response = responses == null ? null : responses.get(KEY);
      if (response != null) {
        ElicitResult result = json.convertValue(response, ElicitResult.class);
        return McpApprover.read(result.action(), result.content());
      }
      return Approval.unanswered("the client sent no answer.");
    } catch (IllegalArgumentException e) {
      return Approval.unanswered("the client's answer could not be read.");
    }
  }

  private CallToolOutcome park(Question question) {
    String state = UUID.randomUUID().toString();
    synchronized (parked) {
      parked.put(state, question);
      if (parked.size() > MOST_PARKED) {
        parked.remove(parked.keySet().iterator().next());
      }
    }
    return InputRequiredResult.builder()
        .elicit(KEY, ElicitFormRequest.builder(question.message, McpApprover.FORM).build())
        .requestState(state)
        .build();
  }

  /** One tool call, over all the requests that carry it. */
  private final class Call implements McpApprover.Asker {
    final Disposable.Swap work = Disposables.swap();
    private @Nullable MonoSink<Mono<CallToolOutcome>> round;
    private @Nullable Mono<CallToolOutcome> result;
    private @Nullable Question unsent;
    private int questions;

    Mono<CallToolOutcome> nextRound() {
      return Mono.<Mono<CallToolOutcome>>create(this::begin).flatMap(outcome -> outcome);
    }

    private synchronized void begin(MonoSink<Mono<CallToolOutcome>> sink) {
      round = sink.onCancel(this::cancel);
      advance();
    }

    private void cancel() {
      work.dispose();
      end(Mono.empty());
    }

    @Override
    public synchronized Mono<Approval> ask(String message) {
      if (questions == MOST_QUESTIONS) {
        return Mono.just(
            Approval.unanswered(
                "one tool call can ask only "
                    + MOST_QUESTIONS
                    + " questions. Another call can ask more."));
      }
      Question question = new Question(this, message, new CompletableFuture<>());
      unsent = question;
      advance();
      // A question that lapses cancels this, and is then not sent.
      return Mono.fromFuture(question.answer);
    }

    synchronized void end(Mono<CallToolOutcome> outcome) {
      result = outcome;
      advance();
    }

    private void advance() {
      Question question = unsent;
      if (result != null && question != null) {
        question.answer.complete(Approval.unanswered("the tool call ended first."));
      }
      MonoSink<Mono<CallToolOutcome>> waiting = round;
      if (waiting != null && result != null) {
        round = null;
        waiting.success(result);
      } else if (waiting != null && question != null && !question.answer.isDone()) {
        round = null;
        unsent = null;
        questions++;
        waiting.success(Mono.just(park(question)));
      }
    }
  }
}
