package dev.cordon.sandbox.core.internal.egress;

import dev.cordon.sandbox.AuditEvent;
import dev.cordon.sandbox.Denial.Reason;
import dev.cordon.sandbox.core.internal.Threads;
import dev.cordon.sandbox.core.internal.audit.Details;
import dev.cordon.sandbox.core.internal.audit.Keys;
import dev.cordon.sandbox.core.internal.credentials.Grant;
import dev.cordon.sandbox.core.internal.egress.Upstreams.Risk;
import dev.cordon.sandbox.core.internal.egress.Upstreams.Route;
import dev.cordon.sandbox.internal.EgressRule.Scheme;
import io.netty.handler.codec.http.HttpMessage;
import io.netty.handler.codec.http.HttpRequest;
import io.netty.handler.codec.http.HttpResponse;
import io.netty.handler.codec.http.HttpUtil;
import io.netty.handler.codec.http2.Http2Error;
import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/**
 * Carries one request and its response, in whichever versions of HTTP the two sides speak.
 *
 * <p>No server is dialled until the request has been allowed. It is sent a second time only if the
 * server cannot have acted on it, or if it only reads and met a kept connection that had gone.
 */
final class HttpRelay {
  /** What the client's connection does next. */
  enum Outcome {
    GO_ON,
    UPGRADED,
    CLOSE
  }

  private static final Set<String> READING = Set.of("GET", "HEAD", "OPTIONS");
  private static final int MOST_ATTEMPTS = 8;
  private static final int LARGEST_WHOLE = 1 << 20;
  private static final int LARGEST_SIGNED = 16 << 20;

  private final Egress egress;
  private final Connection connection;
  private final Upstreams upstreams;
  private final Leg client;
  private final Buffers buffers;
  private final Scheme scheme;
  private final Line line = new Line();
  private final CompletableFuture<Boolean> responded = new CompletableFuture<>();
  private final CompletableFuture<Boolean> clientGone = new CompletableFuture<>();
  private volatile Authorizer.@Nullable Permit permit;
  // While the policy has to go on allowing it.
  private volatile @Nullable Exchange underWay;
  private volatile boolean dismissed;
  private @Nullable Upstream upstream;
  private @Nullable Leg server;
  private volatile @Nullable Upload upload;
  private boolean halfClosed;
  private volatile boolean recorded;

  HttpRelay(Egress egress, Connection connection, Leg client, Buffers buffers, Scheme scheme) {
    this.egress = egress;
    this.connection = connection;
    this.client = client;
    this.buffers = buffers;
    this.scheme = scheme;
    upstreams = connection.upstreams();
  }

  Outcome run(HttpRequest given) throws IOException {
    ResponseRelay response =
        new ResponseRelay(given, client, egress.broker, buffers, connection::isWantedElsewhere);
    Exchange exchange = null;
    Outcome outcome = Outcome.CLOSE;
    connection.enter(this);
    try {
      RequestHead head = new RequestHead(given, connection.to(), scheme, egress.broker);
      exchange = head.exchange();
      permit = egress.approvals.await(exchange, clientGone);
      // Known before it is judged, so that either this check or a review sees a changed policy.
      underWay = exchange;
      egress.authorizer.check(exchange, permit);
      outcome = respond(exchange, forward(head, upload(head, given, response)), response);
    } catch (Refusal refusal) {
      underWay = null;
      if (!dismissed) {
        Details details =
            exchange == null
                ? Details.of(Keys.PORT, connection.to().port())
                : EgressAudit.details(exchange.request());
        connection.deny(AuditEvent.Type.REQUEST, refusal, details, line);
      }
      response.refuse(refusal.denial());
    } catch (IOException e) {
      if (line.isCut()) {
        throw e;
      }
      if (e instanceof Http2Leg.Reset reset && reset.unprocessed) {
        if (client instanceof Http2Leg stream) {
          stream.cut(Http2Error.REFUSED_STREAM);
        } else {
          response.unavailable();
        }
      } else {
        response.fail(e);
      }
    } finally {
      if (outcome != Outcome.UPGRADED) {
        underWay = null;
        release();
        line.cut();
        connection.leave(this);
      }
      if (upload != null) {
        upload.close();
      }
      if (recorded && exchange != null) {
        egress.audit.answered(exchange.request(), exchange.tally());
      }
    }
    return outcome;
  }

  /** Chooses among the session's connections. */
  private Route route(RequestHead head) throws Refusal {
    Exchange exchange = head.exchange();
    // A server that leaves a body unread takes it for the start of the next request, which no rule
    // has judged, and which would get the secret of the one after.
    boolean strict =
        !egress.reusesConnections
            && (exchange.guarded()
                || !exchange.grants().isEmpty()
                || !egress.authorizer.policy().allowsAnythingAt(exchange.request()));
    // Without TLS there is no agreeing on a version, so the client's word for it is taken.
    boolean http2 = !exchange.webSocket() && (scheme == Scheme.HTTPS || client instanceof Http2Leg);
    return new Route(connection.to(), scheme, http2, strict, head.certificate());
  }

  /** Returns the body to send, which has been read already if it is small or must be signed. */
  private Upload upload(RequestHead head, HttpRequest given, ResponseRelay response)
      throws IOException {
    Upload body = new Upload(watched(head.exchange()), head.exchange().tally(), buffers);
    upload = body;
    long length = head.isChunked() ? -1 : HttpUtil.getContentLength(given, 0L);
    if (head.needsBodyHash()) {
      Refusal tooLarge =
          new Refusal(
              Reason.UNSIGNABLE,
              connection.to().host(),
              "The gateway cannot sign %s. Its body must be hashed first, and is over %d MiB."
                  .formatted(head.exchange().request(), LARGEST_SIGNED >> 20));
      if (length > LARGEST_SIGNED) {
        throw tooLarge;
      }
      response.invite();
      HttpUtil.set100ContinueExpected(given, false);
      body.readWhole(LARGEST_SIGNED, tooLarge);
      head.setBodyHash(body.sha256());
    } else if (length == 0
        || (length > 0 && length <= LARGEST_WHOLE && !HttpUtil.is100ContinueExpected(given))) {
      body.tryReadWhole((int) length);
    }
    return body;
  }

  /** Returns the client's body, in which any stand-in that its head has not misplaced is named. */
  private InputStream watched(Exchange exchange) {
    List<Grant> grants = new ArrayList<>(egress.broker.grants());
    grants.removeAll(exchange.misplaced());
    return new StandInWatch(
        client.body(), grants, grant -> egress.audit.notSwapped(grant, connection.to().host()));
  }

  /** Sends the request, and returns the first head of its response. */
  private HttpResponse forward(RequestHead head, Upload body) throws IOException {
    Exchange exchange = head.exchange();
    Route route = route(head);
    boolean reading = READING.contains(exchange.request().method());
    boolean repeatable = reading && !head.hasBody();
    HttpRequest request = null;
    for (int attempt = 1; ; attempt++) {
      Risk risk = attempt > 1 ? Risk.NONE : repeatable ? Risk.ANY : Risk.RECENT;
      Upstream taken = upstreams.take(route, risk, connection, line);
      boolean kept = taken.served > 0;
      Leg leg = hold(taken, repeatable);
      if (!exchange.grants().isEmpty()
          && scheme != Scheme.HTTPS
          && !taken.socket.getInetAddress().isLoopbackAddress()) {
        throw new IllegalStateException("A plain scope was not pinned to loopback");
      }
      request = request == null ? head.forServer() : request;
      // Few servers expect a body with a request that only reads, so many leave it unread.
      if ((route.strict() || reading) && head.hasBody()) {
        request.headers().set("Connection", "close");
      }
      // Again, since dialling and asking the source took time.
      egress.authorizer.check(exchange, permit);
      if (!recorded) {
        recorded = true;
        egress.audit.sending(exchange);
      }
      boolean sent = false;
      try {
        leg.send(request, !head.hasBody());
        sent = true;
        if (head.hasBody()) {
          body.start(leg, connection, this::uploadFailed);
        }
        return nextHead(leg);
      } catch (Refusal refusal) {
        throw refusal;
      } catch (IOException e) {
        if (line.isCut()) {
          throw e;
        }
        upstreams.failed(taken, e);
        boolean refused = e instanceof Http2Leg.Reset reset && reset.unprocessed;
        boolean stale = kept && repeatable && attempt == 1 && taken.isGone();
        if (route.identity() != null && !kept && !refused && taken.isGone()) {
          throw Refusal.hungUpOnCertificate(route.to());
        }
        if (attempt == MOST_ATTEMPTS || !(!sent || stale || (refused && body.isWhole()))) {
          throw e;
        }
        leg.cut();
        release();
        body.sent().join();
      }
    }
  }

  private static HttpResponse nextHead(Leg leg) throws IOException {
    HttpMessage head = leg.head();
    if (head == null) {
      throw new EOFException("The server hung up");
    }
    return (HttpResponse) head;
  }

  private Leg hold(Upstream taken, boolean repeatable) throws IOException {
    synchronized (this) {
      upstream = taken;
    }
    Leg leg = taken.open(buffers, repeatable);
    server = leg;
    line.hold(leg::cut);
    connection.reached(taken.socket);
    return leg;
  }

  private void release() {
    Upstream held;
    boolean fit;
    synchronized (this) {
      held = upstream;
      fit = !halfClosed;
      upstream = null;
      halfClosed = false;
    }
    if (held != null) {
      line.letGo();
      fit &= server == null || held.finish(server);
      server = null;
      upstreams.release(held, fit, buffers);
    }
  }

  private Outcome respond(Exchange exchange, HttpResponse first, ResponseRelay response)
      throws IOException {
    Leg leg = Objects.requireNonNull(server);
    Upload body = Objects.requireNonNull(upload);
    Outcome outcome;
    try {
      outcome = response.relay(exchange, first, leg);
      while (outcome == null) {
        outcome = response.relay(exchange, nextHead(leg), leg);
      }
    } finally {
      responded.complete(true);
    }
    if (outcome == Outcome.UPGRADED) {
      Wire wire = Objects.requireNonNull(upstream).wire;
      InputStream frames = ((Http1Leg) leg).input().remainder();
      connection.tunnel(wire, guest -> response.messages(wire, frames, guest), exchange);
    } else if (body.isWhole() || outcome == Outcome.CLOSE) {
      Threads.settle(body.sent(), Connection.LINGER);
    } else if (!body.sent().join()) {
      // An upload can outlast its response, and the next request starts only after it.
      return Outcome.CLOSE;
    }
    return outcome;
  }

  private void uploadFailed() {
    // A client may give up on its upload because it is being answered.
    Exchange exchange = underWay;
    if (exchange != null && exchange.tally().status >= 300) {
      Threads.settle(responded, Connection.LINGER);
    }
    cut();
  }

  /** Passes on that the client has stopped sending while it waits, so that the server can stop. */
  synchronized void clientEnded() {
    clientGone.complete(true);
    Exchange exchange = underWay;
    if (upstream != null
        && !upstream.isHttp2()
        && exchange != null
        && exchange.tally().status == 0
        && recorded
        && upload != null
        && upload.sent().isDone()) {
      halfClosed = true;
      upstream.halfClose();
    }
  }

  /** Throws if the request is no longer allowed. */
  void review() throws Refusal {
    Exchange exchange = underWay;
    if (exchange != null && !line.isCut()) {
      egress.authorizer.check(exchange, permit);
    }
  }

  /** Cuts it for a reason that the trail has elsewhere. */
  void dismiss() {
    dismissed = true;
    if (client instanceof Http2Leg) {
      cut();
    } else {
      connection.dismiss();
    }
  }

  void cut() {
    line.cut();
    clientGone.complete(true);
    client.cut();
  }
}
