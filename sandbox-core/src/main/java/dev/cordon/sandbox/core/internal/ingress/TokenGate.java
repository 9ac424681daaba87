package dev.cordon.sandbox.core.internal.ingress;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.cordon.sandbox.AuditEvent;
import dev.cordon.sandbox.core.internal.audit.Decision;
import dev.cordon.sandbox.core.internal.audit.Details;
import dev.cordon.sandbox.core.internal.audit.Keys;
import dev.cordon.sandbox.core.internal.audit.Recorder;
import dev.cordon.sandbox.core.internal.egress.Codec;
import dev.cordon.sandbox.core.internal.time.RateLimit;
import dev.cordon.sandbox.core.internal.time.Scheduler;
import io.netty.buffer.Unpooled;
import io.netty.handler.codec.http.DefaultFullHttpResponse;
import io.netty.handler.codec.http.DefaultHttpHeaders;
import io.netty.handler.codec.http.FullHttpResponse;
import io.netty.handler.codec.http.HttpHeaders;
import io.netty.handler.codec.http.HttpRequest;
import io.netty.handler.codec.http.HttpResponseEncoder;
import io.netty.handler.codec.http.HttpResponseStatus;
import io.netty.handler.codec.http.HttpVersion;
import java.io.IOException;
import java.io.OutputStream;
import java.io.PushbackInputStream;
import java.net.Socket;
import java.time.Duration;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Consumer;

/**
 * Holds the clients of one port until they have shown its token.
 *
 * <p>Until then a client wakes no sandbox, is not activity and takes none of the session's
 * connections. When too many wait, the one that has waited longest goes, so clients that dawdle
 * cannot keep out one that has the token.
 */
public final class TokenGate {
  static final Duration TIME_FOR_A_HEAD = Duration.ofSeconds(10);
  static final int MOST_WAITING = 64;

  private final PortToken token;
  private final Scheduler clock;
  private final RateLimit refusalEvents;
  private final AtomicLong refusals = new AtomicLong();
  private final Set<Socket> waiting = new LinkedHashSet<>();
  private boolean closed;

  public TokenGate(PortToken token, Scheduler clock) {
    this.token = token;
    this.clock = clock;
    // Or a stranger could end the session by filling its trail.
    refusalEvents = new RateLimit(clock, 1, 20);
  }

  /** Takes a client without waiting, and returns the work of checking it. */
  public Runnable receive(Socket client, Recorder trail, Consumer<Passage> letIn) {
    synchronized (this) {
      waiting.add(client);
      if (closed || waiting.size() > MOST_WAITING) {
        dismiss(waiting.iterator().next());
      }
    }
    Runnable cancel = clock.after(TIME_FOR_A_HEAD, () -> dismiss(client));
    Details who = Details.of(Keys.CLIENT_PORT, client.getPort());
    return () -> {
      Optional<Passage> passage = Optional.empty();
      try {
        passage = check(client, (type, more) -> trail.record(type, who.with(more)));
      } catch (IOException e) {
        // It went away, or was dismissed.
      } finally {
        cancel.run();
        if (passage.isEmpty()) {
          dismiss(client);
        }
      }
      if (passage.isPresent() && release(client)) {
        letIn.accept(passage.get());
      }
    };
  }

  private Optional<Passage> check(Socket client, Recorder trail) throws IOException {
    PushbackInputStream in = new PushbackInputStream(client.getInputStream());
    int first = in.read();
    if (first < 0) {
      // Browsers connect ahead of need, so one that says nothing is not recorded.
      return Optional.empty();
    }
    in.unread(first);
    Codec requests = HttpPassage.requestsOf(in);
    Optional<Rejection> rejection = Optional.of(Rejection.MALFORMED);
    boolean isLink = false;
    try {
      if (requests.next() instanceof HttpRequest request) {
        rejection = token.check(request);
        isLink = PortToken.isLink(request);
        if (rejection.isEmpty() && !isLink && !PortToken.isLanding(request)) {
          return Optional.of(new HttpPassage(in, requests, request, token));
        }
      }
    } catch (IOException e) {
      rejection = Optional.of(client.isClosed() ? Rejection.TOO_SLOW : Rejection.MALFORMED);
    }
    requests.close();
    if (rejection.isPresent()) {
      refuse(client, trail, rejection.get());
    } else if (isLink) {
      welcome(client, trail);
    } else {
      answer(client, 200, token.landing(), "Opening the sandbox's page.");
    }
    // Closing over unread bytes would reset the connection, and could lose the answer.
    client.shutdownOutput();
    in.transferTo(OutputStream.nullOutputStream());
    return Optional.empty();
  }

  private void welcome(Socket client, Recorder trail) throws IOException {
    Details link = Details.of(Keys.OPERATION, "link");
    record(trail, Decision.ALLOWED, link);
    try {
      answer(client, 303, token.welcome(), "");
    } finally {
      record(trail, Decision.CLOSED, link);
    }
  }

  private void refuse(Socket client, Recorder trail, Rejection why) throws IOException {
    long count = refusals.incrementAndGet();
    if (refusalEvents.tryTake()) {
      record(
          trail,
          Decision.DENIED,
          Details.of(Keys.REASON, why)
              .with(Keys.MESSAGE, why.message)
              .with(Keys.REFUSED_SO_FAR, count));
    }
    HttpHeaders headers = new DefaultHttpHeaders();
    if (why == Rejection.NO_TOKEN) {
      headers.add("WWW-Authenticate", "Bearer");
    }
    answer(client, why.status, headers, why.message);
  }

  private static void record(Recorder trail, Decision decision, Details more) {
    trail.record(
        AuditEvent.Type.FORWARDED_CONNECTION, Details.of(Keys.DECISION, decision).with(more));
  }

  private static void answer(Socket client, int status, HttpHeaders headers, String text)
      throws IOException {
    byte[] body = (text + "\n").getBytes(UTF_8);
    FullHttpResponse response =
        new DefaultFullHttpResponse(
            HttpVersion.HTTP_1_1, HttpResponseStatus.valueOf(status), Unpooled.wrappedBuffer(body));
    response
        .headers()
        .add(headers)
        .add("Content-Type", "text/plain; charset=utf-8")
        .add("Content-Length", body.length)
        .add("Cache-Control", "no-store")
        .add("Connection", "close");
    HttpPassage.write(Codec.embed(new HttpResponseEncoder()), response, client.getOutputStream());
  }

  private synchronized boolean release(Socket client) {
    return waiting.remove(client);
  }

  private void dismiss(Socket client) {
    if (release(client)) {
      try {
        client.close();
      } catch (IOException e) {
        // It was closed already.
      }
    }
  }

  /** Dismisses all who wait, now and from now on. */
  public synchronized void close() {
    closed = true;
    List.copyOf(waiting).forEach(this::dismiss);
  }
}
