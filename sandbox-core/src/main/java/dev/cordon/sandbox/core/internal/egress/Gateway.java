package dev.cordon.sandbox.core.internal.egress;

import dev.cordon.sandbox.AuditEvent;
import dev.cordon.sandbox.Denial;
import dev.cordon.sandbox.Limit;
import dev.cordon.sandbox.Limits;
import dev.cordon.sandbox.core.internal.HeapBudget;
import dev.cordon.sandbox.core.internal.Threads;
import dev.cordon.sandbox.core.internal.audit.Decision;
import dev.cordon.sandbox.core.internal.audit.Details;
import dev.cordon.sandbox.core.internal.channel.ChannelStream;
import dev.cordon.sandbox.core.internal.channel.Kind;
import dev.cordon.sandbox.core.internal.channel.Message;
import dev.cordon.sandbox.core.internal.channel.ProtocolViolation;
import dev.cordon.sandbox.internal.AddressGuard;
import dev.cordon.sandbox.internal.Host;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Consumer;

/** A sandbox's way out: answers its DNS questions and carries its connections, as its rules say. */
public final class Gateway {
  private static final String RESOLVER = "127.0.0.53";
  // Chromium connects a UDP socket here, up to once a second, to learn whether IPv6 has a route.
  private static final Destination ROUTE_PROBE =
      new Destination(Host.parse("2001:4860:4860::8888"), 443);

  // What a connection that waits for a place holds, with a ClientHello in it.
  private static final int WAITING = 8 * 1024;

  private final Egress egress;
  private final Connection.Shared shared;
  private final Buffers.Budget budget;
  private final VirtualAddresses addresses;
  private final NameServer names;
  private final Consumer<Message> toGuest;

  private final Set<Connection> connections = ConcurrentHashMap.newKeySet();
  private volatile boolean closed;
  private volatile EgressPolicy lastPolicy = new EgressPolicy(List.of(), List.of(), false);

  public Gateway(
      Egress egress, Trust trust, Limits limits, HeapBudget heap, Consumer<Message> toGuest) {
    this.egress = egress;

    this.toGuest = toGuest;
    budget = new Buffers.Budget(heap);
    addresses = new VirtualAddresses(toGuest, egress.askable);
    names = new NameServer(egress, addresses, limits.dnsQuestions());
    int most = limits.connections();
    shared =
        new Connection.Shared(
            egress,
            trust,
            new Upstreams(trust, egress.scheduler, most),
            new Places(most, egress.scheduler, this::evict),
            new Places(most, egress.scheduler, wanted -> false));
  }

  /**
   * Cuts what the policy no longer allows. A connection makes itself known before it is judged, so
   * either its own check sees the new policy or this sees the connection.
   */
  public void review() {
    shared.upstreams().forget();
    List<Runnable> records = connections.stream().flatMap(each -> each.review().stream()).toList();
    EgressPolicy policy = egress.authorizer.policy();
    if (!closed) {
      lastPolicy = policy;
    }
    addresses.follow(policy);
    records.forEach(Runnable::run);
  }

  /** Answers a DNS question, which is a packet or just a name. */
  public void question(Message note) {
    if (note.has("name")) {
      Message reply = Message.of(Kind.ANSWER).with("id", note.count("id"));
      names.lookUp(note.text("name"), address -> toGuest.accept(reply.with("address", address)));
      return;
    }
    byte[] packet = note.bytes("packet");
    Message reply =
        Message.of(Kind.ANSWER)
            .with("address", note.bytes("address"))
            .with("port", note.number("port", 0, 65_535));
    names.answer(
        packet,
        answer -> toGuest.accept(answer.length == 0 ? reply : reply.with("packet", answer)));
  }

  /** Takes a connection that the workload made. */
  public void accept(ChannelStream stream, Message purpose) {
    Host address =
        Host.tryParse(purpose.text("address"))
            .filter(host -> !host.isName())
            .orElseThrow(() -> new ProtocolViolation("a connection to something not an address"));
    Destination to =
        new Destination(addresses.hostAt(address), (int) purpose.number("port", 1, 65_535));
    if (to.host().isName()) {
      names.connected();
    }
    CompletableFuture<Boolean> place = shared.connections().enter();
    if (!place.isDone()) {
      keepWaiting(stream, to, place);
    }
    Threads.whenDone(
        place,
        () -> {
          if (!place.join()) {
            egress.audit.overLimit(Limit.CONNECTIONS, to.host());
            stream.close();
          } else if (!serve(stream, to)) {
            stream.close();
            // Not on this thread, or a queue of such failures would be as deep as it is long.
            Threads.POOL.execute(shared.connections()::leave);
          }
        });
  }

  /** Pays for what a connection sends while it waits, or else ends its wait. */
  private void keepWaiting(ChannelStream stream, Destination to, CompletableFuture<Boolean> place) {
    try {
      Buffers buffers = budget.open(to.host(), WAITING);
      Threads.whenDone(place, buffers::close);
      Threads.whenDone(stream.closed(), () -> place.complete(false));
      stream.onArrival(
          unread -> {
            if (!place.isDone() && !buffers.tryHoldSpare(2 * unread - WAITING)) {
              place.complete(false);
            }
          });
    } catch (Refusal noRoom) {
      place.complete(false);
    }
  }

  private boolean serve(ChannelStream stream, Destination to) {
    Connection connection;
    try {
      Buffers buffers = budget.open(to.host(), Buffers.CONNECTION);
      buffers.widen();
      connection = new Connection(shared, stream, to, buffers);
    } catch (Refusal refusal) {
      egress.audit.overLimit(AuditEvent.Type.CONNECTION, refusal);
      return false;
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    connections.add(connection);
    Threads.whenDone(
        connection.finished(),
        () -> {
          connections.remove(connection);
          shared.connections().leave();
        });
    if (closed) {
      connection.dismiss();
    }
    connection.start();
    return true;
  }

  /** Closes connections that have waited a while for a further request, and says if any had. */
  private boolean evict(int wanted) {
    List<Connection> idle =
        connections.stream()
            .filter(each -> each.idleFor().compareTo(Places.TICK) >= 0)
            .limit(wanted)
            .toList();
    idle.forEach(Connection::evict);
    return !idle.isEmpty();
  }

  /**
   * Records an attempt to connect, as the sandbox's kernel saw it. One that no rule allows mostly
   * fails there, for want of a route or a listener, so this is the only place to say why.
   */
  public void attempted(InetSocketAddress target, Details details) {
    Host address = Host.of(target.getAddress());
    Destination to = new Destination(addresses.hostAt(address), target.getPort());
    if (to.port() == 53 && address.toString().equals(RESOLVER)) {
      // Each question has an event of its own.
      return;
    }
    try {
      // The trace may lag behind the end of the session, which takes every rule away.
      if (!closed
          || (!egress.askable.everReached(to)
              && lastPolicy
                  .rules()
                  .noneMatch(rule -> rule.port() == to.port() && rule.names(to.host())))) {
        egress.authorizer.speaksHttp(to);
        requireListener(address, to);
      }
      egress.audit.attempted(address, to, Decision.RELAYED, details);
    } catch (Refusal refusal) {
      boolean own =
          target.getAddress().isLoopbackAddress() || target.getAddress().isAnyLocalAddress();
      // Resolvers connect to port 0 to sort their answers.
      if ((own && !to.host().isName()) || to.port() == 0 || to.equals(ROUTE_PROBE)) {
        egress.audit.attempted(address, to, Decision.LOCAL, details);
      } else {
        Refusal explained =
            AddressGuard.forbidden(target.getAddress()).isEmpty() || to.host().isName()
                ? refusal
                : new Refusal(
                    Denial.Reason.ADDRESS_REFUSED,
                    address,
                    "No rule can allow " + to + ", so trying again will not help.");
        egress.audit.attempted(address, to, explained, details);
      }
    }
  }

  /** Explains an attempt that nobody could be asked about, and listens for the next. */
  private void requireListener(Host address, Destination to) throws Refusal {
    if (to.host().isName()
        && egress.authorizer.needsApproval(to)
        && !addresses.listensAt(address, to.port())) {
      if (to.port() != 0) {
        egress.askable.expect(to);
        addresses.follow(egress.authorizer.policy());
      }
      throw new Refusal(
          Denial.Reason.NOT_ALLOWED,
          to.host(),
          to
              + " is not on the sandbox's allowlist, and the approver was not asked, since that"
              + " port was not expected."
              + (addresses.listensAt(address, to.port()) ? " Trying again will ask." : ""));
    }
  }

  /** Cuts every connection for good. Do it before the rules go, or that is recorded as denials. */
  public void close() {
    closed = true;
    shared.connections().clear();
    connections.forEach(Connection::dismiss);
    shared.upstreams().close();
  }

  /** Gives connections time to record their ends, and counts the sockets that are still open. */
  public long openSockets(Duration patience) {
    Threads.settle(
        CompletableFuture.allOf(
            connections.stream().map(Connection::finished).toArray(CompletableFuture<?>[]::new)),
        patience);
    return shared.upstreams().openSockets();
  }
}
