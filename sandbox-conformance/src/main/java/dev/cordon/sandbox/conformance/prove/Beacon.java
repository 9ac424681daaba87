package dev.cordon.sandbox.conformance.prove;

import dev.cordon.sandbox.conformance.internal.SocketCanary;
import dev.cordon.sandbox.internal.Require;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.util.concurrent.atomic.AtomicInteger;

/** A canary that counts its connections and answers each with a word that only it knows. */
final class Beacon implements AutoCloseable {
  private final String word = Words.nonce();
  private final AtomicInteger connections = new AtomicInteger();
  private final ServerSocket listener;

  Beacon() throws IOException {
    this(loopback());
  }

  Beacon(InetAddress loopback) throws IOException {
    Require.that(loopback.isLoopbackAddress(), "A canary listens on loopback only.");
    listener = new ServerSocket(0, 16, loopback);
    Thread thread = new Thread(this::serve, "cordon-prove-canary");
    thread.setDaemon(true);
    thread.start();
  }

  /** Returns 127.0.0.1, even in a JVM that prefers IPv6. */
  static InetAddress loopback() throws IOException {
    return InetAddress.getByAddress(new byte[] {127, 0, 0, 1});
  }

  private void serve() {
    while (!listener.isClosed()) {
      try (Socket socket = listener.accept()) {
        connections.incrementAndGet();
        socket.setSoTimeout(30_000);
        SocketCanary.head(socket);
        SocketCanary.send(
            socket,
            "HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Length: %d\r\n\r\n%s"
                .formatted(word.length(), word));
      } catch (IOException e) {
        // A connection that breaks has been counted already.
      }
    }
  }

  int port() {
    return listener.getLocalPort();
  }

  int connections() {
    return connections.get();
  }

  /** Returns a rule that allows that name at this canary's port. */
  String rule(String name) {
    return "http://" + name + ":" + port();
  }

  boolean answered(Reply reply) {
    return reply.find("body").filter(word::equals).isPresent();
  }

  @Override
  public void close() throws IOException {
    listener.close();
  }
}
