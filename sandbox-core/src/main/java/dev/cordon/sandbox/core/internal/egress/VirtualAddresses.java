package dev.cordon.sandbox.core.internal.egress;

import dev.cordon.sandbox.SandboxException;
import dev.cordon.sandbox.core.internal.channel.Kind;
import dev.cordon.sandbox.core.internal.channel.Message;
import dev.cordon.sandbox.internal.EgressRule;
import dev.cordon.sandbox.internal.Host;
import dev.cordon.sandbox.internal.IpRange;
import dev.cordon.sandbox.internal.Text;
import java.net.InetAddress;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.Consumer;
import java.util.stream.Stream;

/**
 * The addresses at which the supervisor listens in the sandbox, and what each stands for.
 *
 * <p>A listener grants nothing, since each connection is judged by the policy of its moment. So
 * listeners are only ever added, and one that outlives its rule turns a bare refusal into a denial
 * that says why.
 */
public final class VirtualAddresses {
  private static final int MOST_NAMES = 500;
  private static final int MOST_UNLISTED_NAMES = 250;
  private static final int MOST_EXPECTED_PORTS = 512;
  private static final int BITS_LISTED = 8;

  // Beside the rules' own ports. A workload often tries these, and seldom serves on them.
  private static final List<Integer> ALWAYS = List.of(21, 22, 25, 80, 443, 8443);

  private final Consumer<Message> toGuest;
  private final Map<Host, Host> addressByName = new LinkedHashMap<>(16, 0.75f, true);
  // Names that only an approver could allow take turns among themselves, however many come.
  private final Map<Host, Host> addressByUnlistedName = new LinkedHashMap<>(16, 0.75f, true);
  private final Map<Host, Host> nameByAddress = new HashMap<>();
  private final Map<Host, Set<Integer>> ports = new HashMap<>();
  private final Set<EgressRule> routed = new HashSet<>();
  private final Askable askable;
  private int expectedPorts;

  VirtualAddresses(Consumer<Message> toGuest, Askable askable) {
    this.askable = askable;
    this.toGuest = toGuest;
  }

  /** Refuses rules whose connections a sandbox cannot be made to hand over. */
  public static void requireSupported(List<String> rules) {
    for (EgressRule rule : EgressRule.parseAll(rules)) {
      if (!canRelay(rule)) {
        throw new SandboxException(
            SandboxException.Code.UNSUPPORTED,
            "The rule "
                + Text.quote(rule.toString())
                + " names more than 256 IPv6 addresses, which a sandbox cannot relay. Name hosts,"
                + " or ranges of /120 and smaller.");
      }
    }
  }

  private static boolean canRelay(EgressRule rule) {
    IpRange range = rule.range();
    return range == null || range.width() != 128 || range.freeBits() <= BITS_LISTED;
  }

  /** Returns a name's address, at which the supervisor listens before it reads any later note. */
  synchronized InetAddress addressOf(Host name, EgressPolicy policy) {
    boolean listed = !askable.hasApprover() || policy.names(name);
    Map<Host, Host> pool = listed ? addressByName : addressByUnlistedName;
    Host address = pool.get(name);
    if (address == null) {
      int count = pool.size();
      address =
          count < (listed ? MOST_NAMES : MOST_UNLISTED_NAMES)
              ? Host.parse((listed ? "127.77." : "127.78.") + count / 250 + "." + (count % 250 + 1))
              : pool.remove(pool.keySet().iterator().next());
      pool.put(name, Objects.requireNonNull(address));
      nameByAddress.put(address, name);
    }
    listen(address, policy);
    return address.address().orElseThrow();
  }

  /** Returns the name that an address stands in for, or else the address. */
  synchronized Host hostAt(Host address) {
    return nameByAddress.getOrDefault(address, address);
  }

  /** Adds the listeners that a changed policy needs, also for names that a client has cached. */
  synchronized void follow(EgressPolicy policy) {
    nameByAddress.keySet().forEach(address -> listen(address, policy));
    Stream.concat(policy.rules(), askable.bounds().stream())
        .filter(rule -> rule.range() != null && canRelay(rule) && routed.add(rule))
        .forEach(this::route);
  }

  synchronized boolean listensAt(Host address, int port) {
    return ports.getOrDefault(address, Set.of()).contains(port);
  }

  private void listen(Host address, EgressPolicy policy) {
    Set<Integer> wanted = new TreeSet<>(ALWAYS);
    policy.rules().forEach(rule -> wanted.add(rule.port()));
    if (askable.isOpen()) {
      Host name = hostAt(address);
      askable.bounds().stream().filter(r -> r.names(name)).forEach(r -> wanted.add(r.port()));
      for (int port : askable.expectedPorts(name)) {
        if (!listensAt(address, port) && expectedPorts < MOST_EXPECTED_PORTS && wanted.add(port)) {
          expectedPorts++;
        }
      }
    }
    if (ports.computeIfAbsent(address, unused -> new HashSet<>()).addAll(wanted)) {
      toGuest.accept(
          Message.of(Kind.LISTEN).with("address", address.toString()).withAll("port", wanted));
    }
  }

  private void route(EgressRule rule) {
    IpRange range = Objects.requireNonNull(rule.range());
    Message note = Message.of(Kind.LISTEN).with("port", rule.port());
    if (range.freeBits() > BITS_LISTED) {
      // At least a /8, since the last address of a routed range is taken for its broadcast.
      note.with("route", range.widenedTo(Math.min(range.prefix(), 8)).toString());
      note.with("address", "0.0.0.0");
    } else {
      for (InetAddress address : range.addresses()) {
        if (!address.isLoopbackAddress()) {
          note.with("route", IpRange.of(address).toString());
        }
        note.with("address", address.getHostAddress());
      }
    }
    toGuest.accept(note);
  }
}
