package dev.cordon.sandbox.client.internal;

import dev.cordon.sandbox.SandboxException.Code;
import dev.cordon.sandbox.client.internal.Fault.Effect;
import java.io.IOException;
import java.io.InterruptedIOException;
import java.net.Proxy;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import okhttp3.Call;
import okhttp3.ConnectionPool;
import okhttp3.Dispatcher;
import okhttp3.Interceptor;
import okhttp3.OkHttpClient;
import okhttp3.Protocol;
import okhttp3.Request;
import okhttp3.Response;
import okhttp3.WebSocket;
import okhttp3.WebSocketListener;

/** Sends single requests: no redirect is followed, and no body is sent twice. */
public final class Transport implements AutoCloseable {
  private static final int MOST_IDLE_CONNECTIONS = 64;
  private static final String EXTENSIONS = "Sec-WebSocket-Extensions";

  private final OkHttpClient secure;
  private final OkHttpClient loopback;
  private final Duration timeout;

  public Transport(Duration timeout) {
    this.timeout = timeout;
    secure =
        new OkHttpClient.Builder()
            // Under HTTP/2 all streams would share a connection, and all sessions its loss.
            .protocols(List.of(Protocol.HTTP_1_1))
            .followRedirects(false)
            .followSslRedirects(false)
            .socketFactory(new NoDelaySockets())
            .connectionPool(new ConnectionPool(MOST_IDLE_CONNECTIONS, 20, TimeUnit.SECONDS))
            .connectTimeout(timeout.dividedBy(3))
            .readTimeout(timeout)
            .writeTimeout(timeout)
            .build();
    // A proxy would take plain text off this machine.
    loopback = secure.newBuilder().proxy(Proxy.NO_PROXY).build();
  }

  public Duration timeout() {
    return timeout;
  }

  public Call prepare(Request.Builder draft) {
    Request request = draft.header("User-Agent", "cordon").build();
    return (request.isHttps() ? secure : loopback).newCall(request);
  }

  /**
   * Opens a WebSocket on a connection of its own. OkHttp holds a message whole, however long, so
   * the connection fails once it has read more bytes than the allowance has left.
   */
  public WebSocket connect(
      Request.Builder draft, AtomicLong allowance, WebSocketListener listener) {
    Request request = draft.header("User-Agent", "cordon").build();
    return (request.isHttps() ? secure : loopback)
        .newBuilder()
        // A shared one would serve only 64, and its own threads would keep the JVM from exiting.
        .dispatcher(new Dispatcher(Background.POOL))
        .connectionPool(new ConnectionPool(0, 1, TimeUnit.SECONDS))
        .socketFactory(new MeteredSockets(allowance))
        .pingInterval(timeout)
        .addInterceptor(Transport::uncompressed)
        .build()
        .newWebSocket(request, listener);
  }

  // A compressed message could be a thousand times the allowance.
  private static Response uncompressed(Interceptor.Chain chain) throws IOException {
    Response response =
        chain.proceed(chain.request().newBuilder().removeHeader(EXTENSIONS).build());
    return response.header(EXTENSIONS) == null
        ? response
        : response.newBuilder().removeHeader(EXTENSIONS).build();
  }

  /** Returns the whole reply, whatever its status, or throws a {@link Fault}. */
  public Reply exchange(Call call, Duration timeout, Account account) {
    call.timeout().timeout(Math.max(1, timeout.toMillis()), TimeUnit.MILLISECONDS);
    try (Response response = execute(call)) {
      return Reply.read(response, account);
    } catch (IOException e) {
      throw fault(call.request(), e, account);
    }
  }

  public static Response execute(Call call) throws IOException {
    try {
      return call.execute();
    } catch (IllegalArgumentException e) {
      // OkHttp parses some headers itself, and a Retry-After beyond 32 bits makes it throw this.
      throw new IOException("A header of the reply is malformed");
    }
  }

  public static Fault fault(Request request, IOException e, Account account) {
    boolean unsent = request.body() instanceof Body body && !body.wasSent();
    Effect effect = unsent ? Effect.DEFERRED : Effect.UNKNOWN;
    String host = request.url().host();
    if (e instanceof InterruptedIOException) {
      return new Fault(
          Code.BACKEND_TIMEOUT,
          effect,
          host + " did not answer in time. Try again, or raise requestTimeout.");
    }
    return new Fault(
        Code.BACKEND_FAILED,
        effect,
        "The connection to %s failed: %s. Check the URL, the network and the provider's status."
            .formatted(host, account.quote(e.toString())));
  }

  @Override
  public void close() {
    secure.connectionPool().evictAll();
  }
}
