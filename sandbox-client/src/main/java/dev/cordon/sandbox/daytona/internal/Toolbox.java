package dev.cordon.sandbox.daytona.internal;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.cordon.sandbox.SandboxException.Code;
import dev.cordon.sandbox.client.internal.Account;
import dev.cordon.sandbox.client.internal.Attempts;
import dev.cordon.sandbox.client.internal.Body;
import dev.cordon.sandbox.client.internal.Fault;
import dev.cordon.sandbox.client.internal.Json;
import dev.cordon.sandbox.client.internal.Link;
import dev.cordon.sandbox.client.internal.Reply;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.util.List;
import java.util.Objects;
import java.util.function.Consumer;
import okhttp3.HttpUrl;
import okhttp3.Request;

/** The calls to the daemon in one sandbox, through Daytona's toolbox proxy. */
final class Toolbox {
  private static final String TERMINAL = "cordon";
  private static final String RELAY = program("relay");
  private static final String PREPARE = program("prepare");

  // A terminal always runs a shell. The programs go in variables, so that none is typed or quoted.
  private static final String COMMAND = "python3 -I -S -c \"$CORDON_RELAY\" \"$PPID\"; exit\n";

  private final DaytonaApi api;
  private final HttpUrl url;

  Toolbox(DaytonaApi api, HttpUrl url) {
    this.api = api;
    this.url = url;
  }

  /** Starts Python as root, and returns once its streams can be used. */
  Link start(List<String> arguments, Consumer<String> lost) {
    createTerminal(arguments);
    // Until something is typed, another connection does no harm.
    TerminalSocket socket = api.attempts().repeatable(() -> connect(lost));
    return socket.run(COMMAND, api.transport().timeout());
  }

  private void createTerminal(List<String> arguments) {
    ObjectNode body = Json.object().put("id", TERMINAL).put("cwd", "/");
    ArrayNode listed = body.arrayNode();
    arguments.forEach(listed::add);
    body.putObject("envs")
        .put("TERM", "dumb")
        .put("CORDON_RELAY", RELAY)
        .put("CORDON_PREPARE", PREPARE)
        .put("CORDON_ARGUMENTS", listed.toString());
    Attempts attempts = api.attempts();
    attempts.repeatable(
        () -> {
          Reply reply = api.send(() -> at("process/pty").post(Body.json(body)), attempts);
          // With 409, an earlier attempt made it.
          if (reply.status() / 100 != 2 && reply.status() != 409) {
            throw fault(reply, "open a terminal in the sandbox");
          }
          return reply;
        });
  }

  private TerminalSocket connect(Consumer<String> lost) {
    Account account = api.account();
    Request.Builder request = at("process/pty/" + TERMINAL + "/connect");
    TerminalSocket socket = new TerminalSocket(account, lost);
    socket.connect(api.transport(), DaytonaProvider.DAYTONA.authorize(request, account.key()));
    return socket;
  }

  /** The proxy answers 400 when it cannot find the sandbox's runner, which no spec can mend. */
  static Fault fault(Reply reply, String doing) {
    return reply.status() == 400 || reply.status() == 404
        ? reply.refusal(doing, Code.START_FAILED, "Check the sandbox and the toolbox proxy.")
        : reply.fault(doing);
  }

  private Request.Builder at(String path) {
    return new Request.Builder().url(url.newBuilder().addPathSegments(path).build());
  }

  private static String program(String name) {
    String path = "/dev/cordon/python/daytona/" + name + ".py";
    try (InputStream in = Toolbox.class.getResourceAsStream(path)) {
      return new String(Objects.requireNonNull(in, path + " is missing").readAllBytes(), UTF_8);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
