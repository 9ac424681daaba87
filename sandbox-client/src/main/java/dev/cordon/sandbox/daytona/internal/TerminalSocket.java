package dev.cordon.sandbox.daytona.internal;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.JsonNode;
import dev.cordon.sandbox.SandboxException;
import dev.cordon.sandbox.SandboxException.Code;
import dev.cordon.sandbox.client.internal.Account;
import dev.cordon.sandbox.client.internal.Background;
import dev.cordon.sandbox.client.internal.Fault;
import dev.cordon.sandbox.client.internal.Json;
import dev.cordon.sandbox.client.internal.Link;
import dev.cordon.sandbox.client.internal.Reply;
import dev.cordon.sandbox.client.internal.Transport;
import java.io.IOException;
import java.io.InterruptedIOException;
import java.time.Duration;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Consumer;
import okhttp3.Request;
import okhttp3.Response;
import okhttp3.WebSocket;
import okhttp3.WebSocketListener;
import okio.Buffer;
import okio.ByteString;
import org.jspecify.annotations.Nullable;

/**
 * A terminal's WebSocket: first a shell's talk, and after the relay's mark its frames. It never
 * holds up OkHttp's reader, since the daemon drops a client that is slow.
 */
final class TerminalSocket extends WebSocketListener {
  private static final ByteString READY = ByteString.encodeUtf8("\0cordon relay\0");
  private static final int LONGEST_MESSAGE = 1 << 20;
  private static final int TALK_KEPT = 4096;
  private static final int TALK_QUOTED = 200;

  private final Account account;
  private final Consumer<String> lost;
  private final AtomicLong allowance = new AtomicLong(LONGEST_MESSAGE);
  private final Buffer unread = new Buffer();

  /** Is empty once the connection is open, and otherwise has what kept it from opening. */
  private final CompletableFuture<Optional<Fault>> opened = new CompletableFuture<>();

  /** Is empty once the relay runs, and otherwise says why it never will. */
  private final CompletableFuture<String> started = new CompletableFuture<>();

  private volatile @Nullable WebSocket socket;
  private volatile @Nullable Relay relay;

  TerminalSocket(Account account, Consumer<String> lost) {
    this.account = account;
    this.lost = lost;
  }

  void connect(Transport transport, Request.Builder request) {
    WebSocket opening = transport.connect(request, allowance, this);
    socket = opening;
    if (!Background.awaitDone(opened, transport.timeout())) {
      opening.cancel();
      throw Transport.fault(opening.request(), new InterruptedIOException(), account);
    }
    if (opened.join().isPresent()) {
      throw opened.join().get();
    }
  }

  /** Types the command that starts the relay, and waits for that. */
  Link run(String command, Duration timeout) {
    WebSocket open = Objects.requireNonNull(socket);
    open.send(ByteString.encodeUtf8(command));
    String failure =
        Background.awaitDone(started, timeout) ? started.join() : "That took too long.";
    if (failure.isEmpty()) {
      return Objects.requireNonNull(relay);
    }
    open.cancel();
    throw new SandboxException(
        Code.START_FAILED,
        "The sandbox's shell was to start Python. %s Its last words were %s. The snapshot needs python3, and root or sudo."
            .formatted(failure, account.quote(talk())));
  }

  private synchronized String talk() {
    String said = account.hide(unread.snapshot().utf8()).strip();
    return said.substring(Math.max(0, said.length() - TALK_QUOTED));
  }

  @Override
  public void onOpen(WebSocket webSocket, Response response) {
    opened.complete(Optional.empty());
  }

  @Override
  public synchronized void onMessage(WebSocket webSocket, ByteString bytes) {
    allowance.set(LONGEST_MESSAGE);
    unread.write(bytes);
    try {
      Relay running = relay == null ? awaitMark(webSocket) : relay;
      if (running != null) {
        running.receive(unread);
      }
    } catch (IOException e) {
      end(webSocket, String.valueOf(e.getMessage()));
    }
  }

  private @Nullable Relay awaitMark(WebSocket webSocket) throws IOException {
    long mark = unread.indexOf(READY);
    if (mark < 0) {
      unread.skip(Math.max(0, unread.size() - TALK_KEPT));
      return null;
    }
    unread.skip(mark + READY.size());
    relay = new Relay(webSocket, account, lost);
    started.complete("");
    return relay;
  }

  @Override
  public void onMessage(WebSocket webSocket, String text) {
    allowance.set(LONGEST_MESSAGE);
    JsonNode control = Json.parse(text.getBytes(UTF_8));
    if (Json.text(control, "status").equals("error")) {
      end(webSocket, "The daemon said " + account.quote(Json.text(control, "error")) + ".");
    }
  }

  @Override
  public void onClosing(WebSocket webSocket, int code, String reason) {
    end(webSocket, "The terminal closed with %d, %s.".formatted(code, account.quote(reason)));
  }

  @Override
  public void onFailure(WebSocket webSocket, Throwable failure, @Nullable Response response) {
    if (!opened.isDone()) {
      opened.complete(Optional.of(refusal(webSocket.request(), failure, response)));
    }
    end(
        webSocket,
        "The network failed, or the provider destroyed it: %s."
            .formatted(account.quote(failure.toString())));
  }

  private Fault refusal(Request request, Throwable failure, @Nullable Response response) {
    try {
      if (response != null && response.code() != 101) {
        return Toolbox.fault(Reply.read(response, account), "connect to the sandbox's terminal");
      }
      return Transport.fault(
          request, failure instanceof IOException io ? io : new IOException(failure), account);
    } catch (IOException e) {
      return Transport.fault(request, e, account);
    } catch (Fault e) {
      return e;
    }
  }

  private void end(WebSocket webSocket, String why) {
    started.complete(why);
    Relay running = relay;
    if (running != null) {
      running.broke(why);
    }
    webSocket.cancel();
  }
}
