package dev.cordon.sandbox.core.internal.egress;

import static dev.cordon.sandbox.core.internal.time.TestClock.eventually;
import static java.nio.charset.StandardCharsets.US_ASCII;
import static java.time.Duration.ofMillis;
import static org.assertj.core.api.Assertions.assertThat;

import dev.cordon.sandbox.AuditEvent;
import dev.cordon.sandbox.AuditEvent.Type;
import dev.cordon.sandbox.Denial;
import dev.cordon.sandbox.SandboxSpec;
import dev.cordon.sandbox.core.internal.HeapBudget;
import dev.cordon.sandbox.core.internal.audit.AuditTrail;
import dev.cordon.sandbox.core.internal.channel.Channel;
import dev.cordon.sandbox.core.internal.channel.ChannelStream;
import dev.cordon.sandbox.core.internal.channel.FrameType;
import dev.cordon.sandbox.core.internal.channel.Kind;
import dev.cordon.sandbox.core.internal.channel.Message;
import dev.cordon.sandbox.core.internal.credentials.Broker;
import dev.cordon.sandbox.core.internal.engine.Lifecycle;
import dev.cordon.sandbox.core.internal.time.TestClock;
import dev.cordon.sandbox.internal.Host;
import java.io.ByteArrayOutputStream;
import java.io.DataInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.net.URI;
import java.net.UnknownHostException;
import java.nio.channels.Channels;
import java.nio.channels.Pipe;
import java.security.GeneralSecurityException;
import java.security.KeyStore;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import javax.net.ssl.SSLContext;
import javax.net.ssl.SSLParameters;
import javax.net.ssl.SSLSocket;
import javax.net.ssl.TrustManagerFactory;

/**
 * A gateway at one end of a channel, and at the other the supervisor's relay of sockets and DNS
 * questions. Names that end in .test are pinned to loopback, except {@code unpinned.test}.
 */
final class GatewayRig implements Channel.Listener, Egress.Listener, AutoCloseable {
  interface Task {
    void run() throws IOException;
  }

  static final SessionAuthority AUTHORITY = new SessionAuthority("rig");

  static final long HEAP = 64 << 20;
  private static final InetAddress LOOPBACK = Host.parse("127.0.0.1").address().orElseThrow();
  private static final int PATIENCE_MILLIS = 30_000;

  final List<String> lookups = new CopyOnWriteArrayList<>();
  final TestClock clock =
      new TestClock() {
        /** An approver blocks, and needs a thread of its own. */
        @Override
        public void execute(Runnable task) {
          if (hasApprover) {
            inBackground(task::run);
          } else {
            task.run();
          }
        }

        @Override
        public HostNetwork network() {
          return new HostNetwork() {
            @Override
            public List<InetAddress> resolve(String name) {
              lookups.add(name);
              return List.of(LOOPBACK);
            }
          };
        }
      };
  final List<AuditEvent> events = new CopyOnWriteArrayList<>();
  final List<Denial> denials = new CopyOnWriteArrayList<>();
  final HeapBudget heap = new HeapBudget(HEAP);
  final Egress egress;
  final Broker broker;
  private final Gateway gateway;
  private final Channel channel = new Channel(this);
  private final OutputStream toGateway;
  private final ServerSocket relay = listen();
  private final Map<Integer, Socket> relayed = new ConcurrentHashMap<>();
  private final BlockingQueue<byte[]> answers = new LinkedBlockingQueue<>();
  private int lastStream;
  private boolean hasApprover;

  GatewayRig(SandboxSpec.Builder asked) throws IOException {
    SandboxSpec spec =
        asked.agent("test").host("api.test", "127.0.0.1").host("other.test", "127.0.0.1").build();
    hasApprover = spec.approver().isPresent();
    AuditTrail.Options sinks = new AuditTrail.Options(List.of(events::add), false, null);
    egress = new Egress(spec, clock, null, new AuditTrail(new Lifecycle(clock), spec, sinks), this);
    broker = egress.broker();
    Trust trust = new Trust(() -> AUTHORITY, spec.trust());
    gateway = new Gateway(egress, trust, spec.limits(), heap, channel::note);
    Pipe up = Pipe.open();
    Pipe down = Pipe.open();
    toGateway = Channels.newOutputStream(up.sink());
    channel.start(
        Channels.newInputStream(up.source()), Channels.newOutputStream(down.sink()), new byte[0]);
    inBackground(() -> read(Channels.newInputStream(down.source())));
    egress.setAllowlist(spec.allowlist(), () -> {});
    spec.credentials().forEach(broker::grant);
  }

  static ServerSocket listen() {
    try {
      return new ServerSocket(0, 50, LOOPBACK);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  static void inBackground(Task task) {
    Thread thread =
        new Thread(
            () -> {
              try {
                task.run();
              } catch (IOException e) {
                // Its socket or pipe has been closed.
              }
            });
    thread.setDaemon(true);
    thread.start();
  }

  private void read(InputStream fromGateway) throws IOException {
    try (DataInputStream in = new DataInputStream(fromGateway)) {
      while (true) {
        int length = in.readInt();
        FrameType type = FrameType.values()[in.readByte() - 1];
        Socket socket = relayed.get(in.readInt());
        deliver(type, socket, in.readNBytes(length));
      }
    }
  }

  private void deliver(FrameType type, Socket socket, byte[] payload) {
    try {
      switch (type) {
        case DATA -> socket.getOutputStream().write(payload);
        // Not a close, whose reset could overtake bytes that the client has yet to read.
        case END, CLOSE -> socket.shutdownOutput();
        case NOTE -> {
          Message note = Message.decode(payload, payload.length);
          if (note.is(Kind.ANSWER)) {
            answers.add(note.bytes("packet"));
          }
        }
        default -> {}
      }
    } catch (IOException e) {
      // The client has gone.
    }
  }

  private synchronized void send(FrameType type, int stream, byte[] payload) throws IOException {
    toGateway.write(type.frame(stream, payload));
  }

  /** Asks for a name's address, and throws with the DNS code if there is none. */
  String resolve(String name) throws IOException {
    ByteArrayOutputStream packet = new ByteArrayOutputStream();
    packet.write(new byte[] {0, 7, 1, 0, 0, 1, 0, 0, 0, 0, 0, 0});
    for (String label : name.split("\\.", -1)) {
      packet.write(label.length());
      packet.write(label.getBytes(US_ASCII));
    }
    packet.write(new byte[] {0, 0, 1, 0, 1});
    Message question = Message.of(Kind.QUESTION).with("packet", packet.toByteArray());
    send(FrameType.NOTE, 0, question.with("address", "x").with("port", 1).encode());
    eventually(() -> !answers.isEmpty());
    byte[] answer = answers.remove();
    if (answer[7] == 0) {
      throw new UnknownHostException(Map.of(2, "SERVFAIL", 3, "NXDOMAIN").get(answer[3] & 15));
    }
    return InetAddress.getByAddress(Arrays.copyOfRange(answer, answer.length - 4, answer.length))
        .getHostAddress();
  }

  /** Connects as a workload does. The address only ever appears in a frame. */
  Socket connect(String host, int port) throws IOException {
    String address = Host.parse(host).isName() ? resolve(host) : host;
    Socket client = new Socket(LOOPBACK, relay.getLocalPort());
    client.setSoTimeout(PATIENCE_MILLIS);
    client.setTcpNoDelay(true);
    Socket accepted = relay.accept();
    accepted.setTcpNoDelay(true);
    lastStream += 2;
    int stream = lastStream;
    relayed.put(stream, accepted);
    Message purpose = Message.of(Kind.CONNECTION).with("address", address).with("port", port);
    send(FrameType.OPEN, stream, purpose.encode());
    inBackground(() -> pump(accepted.getInputStream(), stream));
    return client;
  }

  private void pump(InputStream in, int stream) throws IOException {
    byte[] buffer = new byte[4096];
    try {
      for (int count = in.read(buffer); count >= 0; count = in.read(buffer)) {
        send(FrameType.DATA, stream, Arrays.copyOf(buffer, count));
      }
      send(FrameType.END, stream, new byte[0]);
    } catch (IOException reset) {
      send(FrameType.CLOSE, stream, new byte[0]);
    }
  }

  /** Shakes hands as a client that trusts only these authorities. */
  static SSLSocket secure(Socket plain, String name, SessionAuthority... trusted)
      throws IOException {
    try {
      KeyStore store = KeyStore.getInstance("JKS");
      store.load(null, null);
      for (SessionAuthority authority : trusted) {
        store.setCertificateEntry("ca-" + store.size(), authority.certificate());
      }
      TrustManagerFactory trust = TrustManagerFactory.getInstance("PKIX");
      trust.init(store);
      SSLContext context = SSLContext.getInstance("TLS");
      context.init(null, trust.getTrustManagers(), null);
      SSLSocket tls = (SSLSocket) context.getSocketFactory().createSocket(plain, name, 443, true);
      SSLParameters parameters = tls.getSSLParameters();
      parameters.setEndpointIdentificationAlgorithm("HTTPS");
      tls.setSSLParameters(parameters);
      tls.startHandshake();
      return tls;
    } catch (GeneralSecurityException e) {
      throw new IllegalStateException(e);
    }
  }

  /** Sends a request such as {@code GET https://api.test:8443/}, and returns its connection. */
  Socket send(String request, String... headers) throws IOException {
    String[] words = request.split(" ", 2);
    URI uri = URI.create(words[1]);
    Socket socket = connect(uri.getHost(), uri.getPort());
    if (uri.getScheme().equals("https")) {
      socket = secure(socket, uri.getHost(), AUTHORITY, EchoServer.AUTHORITY);
    }
    String head =
        "%s %s HTTP/1.1\r\nHost: %s\r\n%s\r\n"
            .formatted(
                words[0],
                uri.getRawPath() + (uri.getRawQuery() == null ? "" : "?" + uri.getRawQuery()),
                uri.getAuthority(),
                Stream.of(headers).map(header -> header + "\r\n").collect(Collectors.joining()));
    socket.getOutputStream().write(head.getBytes(US_ASCII));
    return socket;
  }

  /** Returns all that comes back, once the gateway has recorded the connection's end. */
  String fetch(String request, String... headers) throws IOException {
    try (Socket socket = send(request, headers)) {
      return new String(socket.getInputStream().readAllBytes(), US_ASCII);
    } finally {
      assertThat(gateway.openSockets(ofMillis(PATIENCE_MILLIS))).isZero();
    }
  }

  /**
   * Waits until this many requests have been recorded as ended, and have given back their lines.
   */
  void awaitRequestsEnded(int count) {
    eventually(
        () ->
            events(Type.REQUEST).stream().filter(e -> e.get("decision").equals("closed")).count()
                == count);
  }

  /** Returns the header with which a workload presents a grant. */
  String bearer(String credential) {
    return "Authorization: Bearer " + broker.standIns().get(credential);
  }

  List<Map<String, String>> events(Type type) {
    return events.stream().filter(event -> event.type() == type).map(AuditEvent::details).toList();
  }

  @Override
  public void note(Message note) {
    gateway.question(note);
  }

  @Override
  public void opened(ChannelStream stream, Message purpose) {
    gateway.accept(stream, purpose);
  }

  @Override
  public void broken(Throwable fault) {
    gateway.close();
  }

  @Override
  public void denied(Denial denial) {
    denials.add(denial);
  }

  @Override
  public void policyChanged() {
    gateway.review();
  }

  @Override
  public void close() throws IOException {
    boolean broken = channel.isClosed();
    gateway.close();
    channel.close();
    toGateway.close();
    relay.close();
    for (Socket socket : relayed.values()) {
      socket.close();
    }
    assertThat(broken).as("whether the channel broke").isFalse();
  }
}
