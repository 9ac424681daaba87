package dev.cordon.sandbox.testkit;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.cordon.sandbox.SandboxException;
import dev.cordon.sandbox.core.internal.channel.Message;
import dev.cordon.sandbox.core.internal.desktop.Display;
import java.io.IOException;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.util.List;

/** A black screen on which every action succeeds. It keeps the pointer's place and typed text. */
final class BlankDisplay implements Display {
  private final StringBuilder typed = new StringBuilder();
  private List<String> screen = List.of();
  private List<String> pointer = List.of("0", "0");

  synchronized String typed() {
    return typed.toString();
  }

  @Override
  public synchronized void perform(Message request, OutputStream answer) {
    try {
      answer.write(answerTo(request));
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  private byte[] answerTo(Message request) {
    String action = request.kind();
    if (action.equals("stop") || (action.equals("start") && screen.isEmpty())) {
      screen = request.texts("screen");
      pointer = List.of("0", "0");
    } else if (!action.equals("start") && !screen.equals(request.texts("screen"))) {
      throw new SandboxException(
          SandboxException.Code.NOT_FOUND,
          "The desktop has stopped or crashed. Call desktop() to start another.");
    }
    if (request.has("at")) {
      pointer = request.texts(request.has("to") ? "to" : "at");
    }
    request.texts("text").forEach(typed::append);
    return switch (action) {
      case "start" -> String.join(" ", screen).getBytes(UTF_8);
      case "pointer" -> String.join(" ", pointer).getBytes(UTF_8);
      case "launch" -> "1".getBytes(UTF_8);
      case "screenshot" ->
          new byte
              [request.texts("size").stream()
                  .mapToInt(Integer::parseInt)
                  .reduce(3, (a, b) -> a * b)];
      default -> new byte[0];
    };
  }
}
