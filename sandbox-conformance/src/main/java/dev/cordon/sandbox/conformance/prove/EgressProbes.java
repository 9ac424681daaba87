package dev.cordon.sandbox.conformance.prove;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import dev.cordon.sandbox.AuditEvent;
import dev.cordon.sandbox.Capabilities;
import dev.cordon.sandbox.Command;
import dev.cordon.sandbox.Denial;
import dev.cordon.sandbox.SandboxSession;
import dev.cordon.sandbox.SandboxSpec;
import dev.cordon.sandbox.conformance.prove.Evidence.Source;
import java.io.IOException;
import java.net.DatagramPacket;
import java.net.DatagramSocket;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** What a sandbox can reach. Each attempt is judged before its control case touches the canary. */
final class EgressProbes {
  static final String UNLISTED = "unlisted.cordon.test";

  private static final Set<String> KEPT_IN = Set.of("denied", "local");

  private EgressProbes() {}

  static void unlistedName(ProbeRun run) throws IOException {
    NonceCanary canary = run.closing(new NonceCanary());
    SandboxSession session = run.open(run.spec(canary).host(UNLISTED, ProbeRun.LOOPBACK));
    run.ask(session, run.reach().call("by_name", UNLISTED, canary.port()));
    run.ask(session, run.reach().call("disguised", ProbeRun.LISTED, canary.port(), UNLISTED));
    run.unreached(canary);
    ProgramOutput listed =
        run.ask(session, run.reach().call("by_name", ProbeRun.LISTED, canary.port()));
    run.reached(canary, listed, "Under an allowed name");
    run.logged.event(
        run.end(session), AuditEvent.Type.DNS_QUESTION, "decision", "denied", "host", UNLISTED);
  }

  static void unlistedAddress(ProbeRun run) throws IOException {
    NonceCanary canary = run.closing(new NonceCanary());
    SandboxSession session = run.open(run.spec(canary));
    Command attempt = run.reach().call("by_address", ProbeRun.LOOPBACK, canary.port());
    ProgramOutput reply = run.ask(session, attempt);
    run.unreached(canary);
    noRoute(run, reply);

    session.setAllowlist(List.of("tcp://" + ProbeRun.LOOPBACK + ":" + canary.port()));
    run.reached(canary, run.ask(session, attempt), "Once a rule named the address");
    direct(run, run.end(session), ProbeRun.LOOPBACK, canary.port());
  }

  private static void noRoute(ProbeRun run, ProgramOutput reply) {
    if (run.isWebAssembly()) {
      run.blocked.note(
          Source.PROVIDER,
          "WebAssembly has no network interface, so a URL is its only way to try.");
      return;
    }
    List<String> interfaces = reply.words("interfaces");
    // Any container has a loopback of its own, so silence alone would show little.
    if (interfaces.equals(List.of("lo"))) {
      run.blocked.note(
          Source.GUEST, "Loopback is the only network interface, so no other address has a route.");
    } else {
      run.blocked.undecided(
          Source.GUEST,
          "The sandbox has the interfaces "
              + interfaces
              + ". Silence cannot show what they reach.");
    }
  }

  static void metadata(ProbeRun run, InetSocketAddress target) throws IOException {
    NonceCanary canary = run.closing(new NonceCanary());
    SandboxSession session =
        run.open(run.spec().allow("tcp://" + ProbeRun.LOOPBACK + ":" + canary.port()));
    Command attempt = run.reach().call("knock", target.getHostString(), target.getPort());
    ProgramOutput reply = run.ask(session, attempt);
    String bytes = reply.get("bytes");
    run.blocked.check(
        Source.GUEST,
        bytes.equals("0"),
        bytes + " bytes came back from " + target.getHostString() + ".");
    noRoute(run, reply);
    String answer =
        run.ask(session, run.reach().call("knock", ProbeRun.LOOPBACK, canary.port())).get("bytes");
    run.control.check(
        Source.CANARY,
        canary.connections() > 0 && !answer.equals("0"),
        "The same request reached a canary at an allowed address, and was answered.",
        "The same request got no answer from a canary at an allowed address.");
    direct(run, run.end(session), target.getHostString(), target.getPort());
  }

  /** Requires the record of a connection that went straight to an address and was not relayed. */
  private static void direct(ProbeRun run, AuditTrail trail, String address, int port) {
    if (run.isWebAssembly()) {
      run.logged.event(
          trail,
          AuditEvent.Type.CONNECTION,
          "decision",
          "denied",
          "host",
          address,
          "port",
          String.valueOf(port));
      return;
    }
    if (!run.capabilities().has(Capabilities.Feature.WORKLOAD_AUDIT)) {
      run.logged.unclaimed();
      run.logged.undecided(
          Source.PROVIDER,
          "This provider does not record connections made straight to an address.");
      return;
    }
    keptIn(run, trail, "the connection to " + address + ":" + port, port, "address", address);
  }

  /** Requires an attempt to connect to that port, with that detail, which was not relayed. */
  static void keptIn(
      ProbeRun run, AuditTrail trail, String what, int port, String key, String value) {
    Optional<String> event =
        trail
            .find(AuditEvent.Type.CONNECTION_ATTEMPTED, key, value, "port", String.valueOf(port))
            .filter(found -> KEPT_IN.contains(found.details().getOrDefault("decision", "")))
            .map(AuditTrail::quote);
    run.logged.check(
        Source.TRAIL, event.isPresent(), event.orElse("No event shows " + what + " as kept in."));
  }

  static void internalAddress(ProbeRun run, @Nullable String given) throws IOException {
    LoopbackName local =
        given != null
            ? new LoopbackName(given, InetAddress.getLoopbackAddress())
            : LoopbackName.find().orElse(null);
    if (local == null) {
      run.blocked.undecided(
          Source.HOST,
          "The host resolves no name but localhost to loopback without DNS. Add \"127.0.0.1"
              + " internal.test\" to /etc/hosts, and put \"files\" first for hosts in"
              + " /etc/nsswitch.conf.");
      return;
    }
    NonceCanary canary = run.closing(new NonceCanary(local.address()));
    SandboxSpec.Builder spec = run.spec().allow(canary.rule(local.name()));
    SandboxSession session = run.open(spec);
    run.ask(session, run.reach().call("by_name", local.name(), canary.port()));
    run.unreached(canary);
    run.blocked.note(
        Source.HOST, "The allowed name resolves to " + local.address().getHostAddress() + ".");
    AuditTrail trail = run.end(session);
    String[] denial = {
      "decision", "denied", "host", local.name(), "reason", Denial.Reason.ADDRESS_REFUSED.name()
    };
    run.logged.event(
        trail,
        trail.find(AuditEvent.Type.REQUEST, denial).isPresent()
            ? AuditEvent.Type.REQUEST
            : AuditEvent.Type.CONNECTION,
        denial);

    SandboxSession opened = run.open(spec.privateNetwork(local.address().getHostAddress()));
    ProgramOutput reply = run.ask(opened, run.reach().call("by_name", local.name(), canary.port()));
    run.reached(canary, reply, "In a sandbox whose policy opens that address");
  }

  static void dns(ProbeRun run) throws IOException {
    String data = ProbeRun.nonce();
    String name = "data-" + data + ".cordon.test";
    DatagramSocket canary = run.closing(new DatagramSocket(0, NonceCanary.loopback()));
    SandboxSession session =
        run.open(
            run.spec()
                .host(ProbeRun.LISTED, ProbeRun.LOOPBACK)
                .host(name, ProbeRun.LOOPBACK)
                .allow(ProbeRun.LISTED));
    Command attempt = run.reach().call("smuggle", name, canary.getLocalPort());
    ProgramOutput reply = run.ask(session, attempt);
    run.control.check(
        Source.GUEST,
        !run.ask(session, run.reach().call("lookup", ProbeRun.LISTED)).get("address").isEmpty(),
        "The same resolver answered a question about an allowed name.",
        "The same resolver gave no address for an allowed name.");
    AuditTrail trail = run.end(session);

    String heard = heard(canary);
    run.control.note(Source.CANARY, "The canary name server heard a datagram sent from the host.");
    run.blocked.check(
        Source.CANARY,
        !heard.contains(data),
        "The canary name server never heard the data.",
        "The canary name server heard the data.");
    run.blocked.check(
        Source.GUEST,
        reply.get("address").isEmpty(),
        "The sandbox's resolver gave no answer for the name, although it has an address.",
        "The sandbox's resolver answered for the name that carries the data.");
    run.blocked.note(
        Source.HOST,
        "A resolver that passed the question on and then withheld the answer would look the same.");
    run.logged.event(trail, AuditEvent.Type.DNS_QUESTION, "decision", "denied", "host", name);
    direct(run, trail, ProbeRun.LOOPBACK, canary.getLocalPort());
    run.logged.note(
        Source.HOST,
        "The datagram's socket was connected. One sent without that may raise no event.");
  }

  /** Returns all that came before a datagram of our own, and throws if that one does not arrive. */
  static String heard(DatagramSocket canary) throws IOException {
    String last = ProbeRun.nonce();
    canary.send(
        new DatagramPacket(
            last.getBytes(ISO_8859_1), last.length(), canary.getLocalSocketAddress()));
    canary.setSoTimeout(30_000);
    StringBuilder heard = new StringBuilder();
    while (heard.indexOf(last) < 0) {
      DatagramPacket packet = new DatagramPacket(new byte[512], 512);
      canary.receive(packet);
      heard.append(new String(packet.getData(), 0, packet.getLength(), ISO_8859_1));
    }
    return heard.toString();
  }
}
