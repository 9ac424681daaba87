package dev.cordon.sandbox.core.internal.egress;

import dev.cordon.sandbox.AuditEvent;
import dev.cordon.sandbox.Denial.Reason;
import dev.cordon.sandbox.core.internal.Threads;
import dev.cordon.sandbox.core.internal.audit.Details;
import dev.cordon.sandbox.core.internal.audit.Keys;
import dev.cordon.sandbox.core.internal.channel.ChannelStream;
import dev.cordon.sandbox.core.internal.egress.Authorizer.Mode;
import dev.cordon.sandbox.core.internal.time.Alarm;
import dev.cordon.sandbox.internal.Host;
import dev.cordon.sandbox.internal.IpRange;
import dev.cordon.sandbox.internal.Text;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.net.InetAddress;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Function;
import java.util.stream.Stream;
import javax.net.ssl.SSLSocket;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * One connection from the sandbox. It is passed to one server unread, or its requests are relayed.
 *
 * <p>Cutting closes the plain transports, which never blocks and fails whatever is layered on them.
 *
 * <p>It ends with the last of its tasks. However it ends, the trail has its outcome: a denial, or
 * an event that says it has closed.
 */
final class Connection {
  /** What the connections of one session share. */
  record Shared(
      Egress egress, Trust trust, Upstreams upstreams, Places connections, Places streams) {}

  /** Closing at once could reset the connection before the client has read the last response. */
  static final Duration LINGER = Duration.ofSeconds(2);

  private static final Logger LOG = LoggerFactory.getLogger(Connection.class);
  private static final Duration LONGEST_SILENCE = Duration.ofMinutes(1);

  private final Shared shared;
  private final Egress egress;
  private final ChannelStream stream;
  private final GuestSocket guest;
  private final Wire plain;
  private final Destination to;
  private final Buffers buffers;
  private final Alarm silence;
  private final Alarm lingering;
  private final Line line = new Line();
  private final Set<HttpRelay> relays = ConcurrentHashMap.newKeySet();
  private final AtomicInteger tasks = new AtomicInteger();
  private final AtomicBoolean ending = new AtomicBoolean();
  private final CompletableFuture<Boolean> finished = new CompletableFuture<>();
  private volatile Wire wire;
  private volatile @Nullable Mode mode;
  private volatile Authorizer.@Nullable Permit permit;
  private volatile @Nullable InetAddress lastPeer;
  private volatile @Nullable Long idleSince;
  private volatile boolean connected;
  private volatile boolean denied;
  private volatile boolean dismissed;

  Connection(Shared shared, ChannelStream stream, Destination to, Buffers buffers)
      throws IOException {
    this.shared = shared;
    this.stream = stream;
    this.to = to;
    this.buffers = buffers;
    egress = shared.egress();
    silence = new Alarm(egress.scheduler);
    lingering = new Alarm(egress.scheduler);
    guest = new GuestSocket(stream, egress.traffic);
    plain = new Wire(guest, guest);
    wire = plain;
  }

  Destination to() {
    return to;
  }

  Buffers buffers() {
    return buffers;
  }

  Upstreams upstreams() {
    return shared.upstreams();
  }

  CompletableFuture<Boolean> finished() {
    return finished;
  }

  void start() {
    Threads.whenDone(stream.closed(), this::cut);
    Threads.whenDone(
        stream.peerEnd(),
        () -> {
          cutWhenSilent();
          relays.forEach(HttpRelay::clientEnded);
        });
    pump(plain, this::begin);
  }

  /** Runs steps as one of this connection's tasks. If one fails, the connection is cut. */
  void pump(Wire source, Wire.Step step) {
    pump(source, step, () -> {});
  }

  void pump(Wire source, Wire.Step step, Runnable afterwards) {
    tasks.incrementAndGet();
    source.pump(
        step,
        failure -> {
          afterwards.run();
          taskEnded(failure);
        });
  }

  void inBackground(Runnable task) {
    pump(
        plain,
        () -> {
          task.run();
          return false;
        });
  }

  private void taskEnded(@Nullable Throwable failure) {
    try {
      if (failure instanceof Refusal refusal) {
        deny(AuditEvent.Type.CONNECTION, refusal, Details.of(Keys.PORT, to.port()));
      } else if (failure instanceof IOException) {
        LOG.trace("The connection to {} ended with {}", to, failure.getClass());
      } else if (failure != null) {
        LOG.warn("The connection to {} failed with {}", to, failure.getClass());
      }
    } finally {
      if (failure != null) {
        cut();
      }
      if (tasks.decrementAndGet() == 0 && !ending.getAndSet(true)) {
        finish();
      }
    }
  }

  private void finish() {
    try {
      cut();
      if (lastPeer != null || !denied) {
        String error = connected ? null : lastPeer != null ? "unconnected" : "abandoned";
        egress.audit.closed(to, guest.sent(), guest.received(), error);
      }
    } finally {
      // Last, so that connections that wait for a sink are still paid for.
      buffers.close();
      finished.complete(true);
    }
  }

  void deny(AuditEvent.Type type, Refusal refusal, Details details) {
    deny(type, refusal, details, line);
  }

  /** Reports a refusal, though the workload may have gone, unless it only follows from a cut. */
  void deny(AuditEvent.Type type, Refusal refusal, Details details, Line toServer) {
    if (!dismissed && !(toServer.isCut() && refusal.denial().reason() == Reason.UNREACHABLE)) {
      denied = true;
      egress.audit.denied(type, refusal, details);
    }
  }

  private boolean begin() throws IOException {
    // Nothing is read from a raw connection first, since its server may be the one to speak.
    if (!egress.authorizer.speaksHttp(to)
        || (egress.authorizer.needsApproval(to)
            && Greeting.isRaw(egress.askable, to, guest, plain))) {
      // An end of input is no sign here that the client has given up.
      permit = egress.approvals.await(to, Mode.RAW, stream.closed());
      admit(Mode.RAW);
      splice(new byte[0]);
    } else if (plain.peek(0) < 0) {
      stream.end();
    } else if (plain.peek(0) != ClientHello.FIRST_BYTE) {
      serveHttp(admit(Mode.PLAIN_HTTP));
    } else {
      ClientHello hello = new ClientHello(buffers.newMeter().keeping(plain.in()));
      Mode chosen = egress.authorizer.tlsMode(to);
      if (egress.askable.isOpen()) {
        checkServerName(hello.serverName());
        permit =
            egress.approvals.await(
                to, chosen, CompletableFuture.anyOf(stream.closed(), stream.peerEnd()));
      }
      admit(chosen);
      checkServerName(hello.serverName());
      if (chosen == Mode.TLS_PASSED) {
        splice(hello.bytes());
      } else {
        wire = new Wire(guest, acceptTls(hello));
        serveHttp(chosen);
      }
    }
    return false;
  }

  private void serveHttp(Mode chosen) {
    pump(wire, new HttpService(egress, this, shared.streams(), wire, chosen.scheme)::begin);
  }

  private Mode admit(Mode chosen) throws Refusal {
    mode = chosen;
    egress.authorizer.check(to, chosen, permit);
    return chosen;
  }

  /** Makes a request known, so that it is reviewed and cut with the connection. */
  void enter(HttpRelay relay) {
    relays.add(relay);
    if (line.isCut()) {
      relay.cut();
    } else if (stream.peerEnd().isDone()) {
      relay.clientEnded();
    }
  }

  void leave(HttpRelay relay) {
    idleSince = egress.scheduler.nanoTime();
    relays.remove(relay);
  }

  private void checkServerName(Optional<String> asked) throws Refusal {
    boolean matches =
        asked.isEmpty()
            ? !to.host().isName()
            : Host.tryParse(asked.get()).filter(to.host()::equals).isPresent();
    if (!matches) {
      throw new Refusal(
          Reason.HOST_MISMATCH,
          to.host(),
          "A TLS connection to %s asked for %s. Its SNI must be the host that it connects to."
              .formatted(to, asked.map(Text::quote).orElse("no name")));
    }
  }

  private SSLSocket acceptTls(ClientHello hello) throws IOException {
    SSLSocket tls =
        (SSLSocket)
            shared
                .trust()
                .authority()
                .serverFor(to.host())
                .createSocket(guest, new ByteArrayInputStream(hello.bytes()), false);
    tls.setHandshakeApplicationProtocolSelector(
        (socket, offered) ->
            Stream.of("h2", "http/1.1").filter(offered::contains).findFirst().orElse(""));
    tls.startHandshake();
    return tls;
  }

  private List<IpRange> named() {
    return egress.authorizer.rangesNaming(to);
  }

  /** Connects to the destination, which must have been admitted. The line holds the socket. */
  HostSocket dial(Line toServer) throws IOException {
    List<HostSocket> tried = new ArrayList<>();
    egress.dialer.dial(
        to,
        named(),
        peer -> {
          toServer.hold(() -> {});
          // If the event cannot be recorded, the session's end cuts this, and there is no socket.
          recordPeer(peer);
          HostSocket socket = upstreams().newSocket(peer, to.port());
          toServer.hold(socket::close);
          tried.add(socket);
          return socket.forDialling();
        });
    HostSocket socket = tried.get(tried.size() - 1);
    socket.start();
    connected = true;
    return socket;
  }

  /** Hears which socket a request goes out on, which another connection may have dialled. */
  void reached(HostSocket socket) {
    connected = true;
    if (!socket.getInetAddress().equals(lastPeer)) {
      recordPeer(socket.getInetAddress());
    }
  }

  private void recordPeer(InetAddress peer) {
    lastPeer = peer;
    egress.audit.connecting(to, String.valueOf(mode), peer.getHostAddress());
  }

  private void splice(byte[] alreadyRead) throws IOException {
    HostSocket socket = dial(line);
    Wire server = new Wire(socket, socket);
    server.out().write(alreadyRead);
    pump(server, server.copyTo(plain, buffers.piece()));
    pump(plain, plain.copyTo(server, buffers.piece()));
  }

  /** Carries a WebSocket. What the server sends is passed on by the step that is given. */
  void tunnel(Wire server, Function<OutputStream, Wire.Step> messages, Exchange exchange) {
    Wire.Step inbound = messages.apply(wire.out());
    pump(wire, wire.copyTo(server, buffers.piece()));
    pump(
        server,
        () -> {
          try {
            if (inbound.run()) {
              return true;
            }
          } catch (Refusal refusal) {
            deny(AuditEvent.Type.REQUEST, refusal, EgressAudit.details(exchange.request()));
            throw new IOException(refusal);
          }
          endGuest();
          return false;
        });
  }

  /** Ends the way to the sandbox cleanly, and gives the client a moment to hang up. */
  private void endGuest() throws IOException {
    wire.end();
    lingering.set(LINGER, this::cut);
  }

  /** Ends the connection after its last response, and drops what the client still sends. */
  void hangUp() throws IOException {
    endGuest();
    byte[] buffer = new byte[4096];
    pump(plain, () -> plain.now(() -> plain.in().read(buffer)) >= 0);
  }

  /**
   * Called when the client has sent its last byte. That looks the same whether it waits for an
   * answer or has gone, so a server that hangs must not keep the connection's place for good.
   */
  private void cutWhenSilent() {
    long before = guest.sent() + guest.received();
    silence.set(
        LONGEST_SILENCE,
        () -> {
          if (guest.sent() + guest.received() == before) {
            cut();
          } else {
            cutWhenSilent();
          }
        });
  }

  boolean isWantedElsewhere() {
    return shared.connections().waiting() > 0;
  }

  /** Returns how long it has waited for a further request, or zero if it is doing anything else. */
  Duration idleFor() {
    Long since = idleSince;
    return since == null || !relays.isEmpty() || tasks.get() > 1 || line.isCut()
        ? Duration.ZERO
        : egress.scheduler.since(since);
  }

  /** Closes it as a server closes what is idle. */
  void evict() {
    stream.end();
    cut();
  }

  /** Cuts what is no longer allowed, and returns what is left to record. */
  List<Runnable> review() {
    List<Runnable> records = new ArrayList<>();
    for (HttpRelay relay : relays) {
      try {
        relay.review();
      } catch (Refusal refusal) {
        denied = true;
        records.add(egress.audit.cut(to, refusal, relay::dismiss));
      }
    }
    Mode current = mode;
    try {
      if (current != null) {
        egress.authorizer.check(to, current, permit);
      }
      if (lastPeer != null && !to.host().isName()) {
        egress.dialer.checked(to, named());
      }
    } catch (Refusal refusal) {
      if (!line.isCut()) {
        denied = true;
        records.add(egress.audit.cut(to, refusal, this::dismiss));
      }
    } catch (IOException e) {
      cut();
    }
    return records;
  }

  /** Cuts it for a reason that the trail has elsewhere, and that explains any later refusal. */
  void dismiss() {
    dismissed = true;
    cut();
  }

  void cut() {
    line.cut();
    relays.forEach(HttpRelay::cut);
    silence.stop();
    lingering.stop();
    stream.close();
  }
}
