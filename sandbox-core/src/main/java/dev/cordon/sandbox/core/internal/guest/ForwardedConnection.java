package dev.cordon.sandbox.core.internal.guest;

import dev.cordon.sandbox.AuditEvent;
import dev.cordon.sandbox.Denial;
import dev.cordon.sandbox.SandboxException;
import dev.cordon.sandbox.core.internal.BulkOutput;
import dev.cordon.sandbox.core.internal.Threads;
import dev.cordon.sandbox.core.internal.audit.Decision;
import dev.cordon.sandbox.core.internal.audit.Details;
import dev.cordon.sandbox.core.internal.audit.Keys;
import dev.cordon.sandbox.core.internal.audit.Recorder;
import dev.cordon.sandbox.core.internal.channel.ChannelStream;
import dev.cordon.sandbox.core.internal.channel.Kind;
import dev.cordon.sandbox.core.internal.channel.Message;
import dev.cordon.sandbox.core.internal.ingress.Passage;
import java.io.IOException;
import java.io.OutputStream;
import java.net.Socket;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * One connection to a forwarded port. Each direction ends by itself. Anything but two clean ends is
 * passed on as a reset, so that a part cannot pass for the whole.
 */
final class ForwardedConnection {
  private final Supervisor supervisor;
  private final Socket client;
  private final Passage passage;
  private final int port;
  private final int clientPort;
  private final Recorder trail;
  private final AtomicLong fromSandbox = new AtomicLong();
  private final AtomicLong toSandbox = new AtomicLong();
  private final CompletableFuture<Boolean> wasCut = new CompletableFuture<>();

  ForwardedConnection(
      Supervisor supervisor, Socket client, Passage passage, int port, Recorder trail) {
    this.supervisor = supervisor;
    this.client = client;
    this.passage = passage;
    this.port = port;
    this.trail = trail;
    clientPort = client.getPort();
  }

  /** Runs until the connection is over. {@code onClosed} is called before its end is recorded. */
  void run(Runnable onClosed) {
    // Before the dial, since a trail that fails ends the session.
    record(Decision.ALLOWED, Details.NONE);
    String error = "ECONNRESET";
    try {
      supervisor.lifecycle().beginCall();
      try {
        error = carry();
      } finally {
        supervisor.lifecycle().endCall();
      }
    } catch (IOException | InterruptedException | SandboxException e) {
      // One side went away, or the session did.
    } finally {
      cut();
      onClosed.run();
    }
    record(
        Decision.CLOSED,
        Details.of(Keys.BYTES_SENT, fromSandbox.get())
            .with(Keys.BYTES_RECEIVED, toSandbox.get())
            .with(Keys.ERROR, error));
  }

  /** Returns the name of the error, or null after a clean end. */
  private @Nullable String carry() throws IOException, InterruptedException {
    client.setTcpNoDelay(true);
    CompletableFuture<Boolean> connected = new CompletableFuture<>();
    Consumer<Message> hear =
        note -> {
          if (!note.is(Kind.CONNECTED) || !connected.complete(true)) {
            throw note.unexpected();
          }
        };
    try (ChannelStream stream =
        supervisor.channel().open(Message.of(Kind.DIAL).with("port", port), hear)) {
      Threads.whenDone(wasCut, stream::close);
      boolean answered =
          Threads.settle(CompletableFuture.anyOf(connected, stream.closed()), Supervisor.PATIENCE);
      if (!connected.isDone()) {
        return !answered ? "ETIMEDOUT" : wasCut.isDone() ? "ECONNRESET" : "ECONNREFUSED";
      }
      CompletableFuture<Boolean> uploaded = new CompletableFuture<>();
      Threads.POOL.execute(() -> upload(stream, uploaded));
      passage.toClient(stream.input(), counting(client.getOutputStream(), fromSandbox));
      client.shutdownOutput();
      CompletableFuture.anyOf(uploaded, stream.closed()).join();
      if (!uploaded.isDone()) {
        return "ECONNRESET";
      }
      client.close();
      return null;
    }
  }

  private void upload(ChannelStream stream, CompletableFuture<Boolean> uploaded) {
    try {
      passage.toSandbox(counting(stream.output(), toSandbox));
      stream.end();
      uploaded.complete(true);
    } catch (IOException e) {
      // If it was the sandbox that broke off, what it sent before is still being delivered.
      if (!stream.closed().isDone()) {
        cut();
      }
    }
  }

  private static OutputStream counting(OutputStream out, AtomicLong total) {
    return new BulkOutput() {
      @Override
      protected void put(byte[] buffer, int offset, int length) throws IOException {
        total.addAndGet(length);
        out.write(buffer, offset, length);
      }
    };
  }

  /** Resets both sides, unless they have ended. It never waits. */
  void cut() {
    try (client) {
      client.setSoLinger(true, 0);
    } catch (IOException e) {
      // It was closed already.
    }
    wasCut.complete(true);
  }

  boolean isOpen() {
    return !client.isClosed();
  }

  void recordRefusal(int most, long soFar) {
    record(
        Decision.DENIED,
        Details.of(Keys.REASON, Denial.Reason.LIMIT)
            .with(
                Keys.MESSAGE,
                "The sandbox has " + most + " forwarded connections, which is its limit.")
            .with(Keys.REFUSED_SO_FAR, soFar));
  }

  private void record(Decision decision, Details more) {
    trail.record(
        AuditEvent.Type.FORWARDED_CONNECTION,
        Details.of(Keys.CLIENT_PORT, clientPort).with(Keys.DECISION, decision).with(more));
  }
}
