package dev.cordon.sandbox.internal;

import dev.cordon.sandbox.Credential;
import java.net.InetAddress;
import java.util.Arrays;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * Decides which addresses the gateway may dial. It is a pure function of its arguments.
 *
 * <p>There are three classes. <em>Forbidden</em> addresses are never dialled. <em>Special</em> ones
 * are dialled only where the policy names them. The rest are public.
 */
public final class AddressGuard {
  private record Block(IpRange range, String kind) {}

  private static final List<Block> FORBIDDEN =
      Stream.of(
              blocks("link-local", "169.254.0.0/16", "fe80::/10"),
              blocks(
                  "a cloud's metadata service",
                  "100.100.100.200", // Alibaba
                  "fd00:100::100:200", // Alibaba
                  "100.96.0.96", // Volcengine
                  "168.63.129.16", // Azure's WireServer
                  "192.0.0.192", // Oracle
                  "fd00:ec2::/32", // AWS
                  "fd20:ce::254", // Google
                  "fd00:c1::a9fe:a9fe", // Oracle
                  "fd00:a9fe:a9fe::1", // Akamai
                  "fd00:42::42"), // Scaleway
              // The kernel takes the unspecified address to mean this machine.
              blocks("unspecified", "0.0.0.0/8", "::"),
              blocks("multicast or broadcast", "224.0.0.0/4", "255.255.255.255", "ff00::/8"))
          .flatMap(blocks -> blocks)
          .toList();

  // With the list above and the rule that public IPv6 lies in 2000::/3, these cover IANA's IPv4
  // and IPv6 special-purpose address registries, the entries marked globally reachable too.
  private static final List<Block> SPECIAL =
      Stream.of(
              blocks("loopback", "127.0.0.0/8", "::1"),
              blocks("private", "10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16", "fc00::/7"),
              blocks("carrier-grade NAT", "100.64.0.0/10"),
              blocks(
                  "reserved for documentation",
                  "192.0.2.0/24",
                  "198.51.100.0/24",
                  "203.0.113.0/24",
                  "2001:db8::/32",
                  "3fff::/20"),
              blocks(
                  "IPv4 carried in IPv6",
                  "64:ff9b::/96",
                  "64:ff9b:1::/48",
                  "2002::/16",
                  "2001::/32"),
              blocks(
                  "reserved",
                  "192.0.0.0/24",
                  "192.31.196.0/24",
                  "192.52.193.0/24",
                  "192.88.99.0/24",
                  "192.175.48.0/24",
                  "198.18.0.0/15",
                  "240.0.0.0/4",
                  "2001::/23",
                  "2620:4f:8000::/48",
                  "::/3",
                  "4000::/2",
                  "8000::/1"))
          .flatMap(blocks -> blocks)
          .toList();

  private static final IpRange ZERO_PREFIXED = IpRange.parse("::/64");
  private static final IpRange NAT64 = IpRange.parse("64:ff9b::/32");
  private static final IpRange LOCAL_NAT64 = IpRange.parse("64:ff9b:1::/48");
  private static final IpRange SIX_TO_FOUR = IpRange.parse("2002::/16");
  private static final IpRange TEREDO = IpRange.parse("2001::/32");

  private AddressGuard() {}

  private static Stream<Block> blocks(String kind, String... ranges) {
    return Arrays.stream(ranges).map(range -> new Block(IpRange.parse(range), kind));
  }

  /**
   * Says what is wrong with an address, such as "private", or nothing if it may be dialled.
   *
   * <p>A pinned address is not asked about: pinning checks that it is not forbidden, and opens it.
   *
   * @param named the address rules that lead to it. Such a range opens a special address only if it
   *     lies wholly inside the special block, so that 0.0.0.0/0 opens nothing private
   * @param own this machine's addresses. Apart from loopback, no range opens them
   */
  public static Optional<String> objection(
      InetAddress given,
      Collection<IpRange> named,
      Collection<IpRange> privateNetworks,
      Collection<InetAddress> own) {
    InetAddress address = IpRange.address(given.getAddress());
    IpRange exact = IpRange.of(address);
    Optional<String> forbidden = forbidden(address);
    if (forbidden.isPresent()) {
      return forbidden;
    }
    if (!address.isLoopbackAddress() && own.contains(address)) {
      return Optional.of("an address of this machine");
    }
    // Opening a translator's prefix must not open every private address behind it.
    if (privateNetworks.stream().anyMatch(network -> network.contains(exact))
        && carriedIpv4(address)
            .flatMap(inner -> objection(inner, List.of(), privateNetworks, own))
            .isEmpty()) {
      return Optional.empty();
    }
    return find(SPECIAL, exact)
        .filter(b -> named.stream().noneMatch(r -> r.contains(exact) && b.range.contains(r)))
        .map(Block::kind);
  }

  /**
   * Returns whether a rule for the wide range opens all that a rule for the narrow one does. It may
   * not even though it contains it, since 10.0.0.0/8 opens private addresses and 0.0.0.0/0 does
   * not.
   */
  static boolean opensAllOf(IpRange wide, IpRange narrow) {
    return wide.contains(narrow)
        && SPECIAL.stream().noneMatch(b -> b.range.contains(narrow) && !b.range.contains(wide));
  }

  /** Says why an address is refused whatever the policy says, if it is. */
  public static Optional<String> forbidden(InetAddress address) {
    return find(FORBIDDEN, IpRange.of(address))
        .or(() -> carriedIpv4(address).flatMap(inner -> find(FORBIDDEN, IpRange.of(inner))))
        .or(() -> forbiddenBehindLocalNat64(address))
        .map(Block::kind);
  }

  // A site picks the length of its own prefix, and RFC 6052 puts the IPv4 address after it, around
  // byte 8. The address does not say which length is meant, so each is tried.
  private static Optional<Block> forbiddenBehindLocalNat64(InetAddress address) {
    if (!LOCAL_NAT64.contains(address)) {
      return Optional.empty();
    }
    byte[] bytes = address.getAddress();
    System.arraycopy(bytes, 9, bytes, 8, 7);
    return Stream.of(6, 7, 8)
        .map(start -> IpRange.address(Arrays.copyOfRange(bytes, start, start + 4)))
        // Zeros are the padding of a longer prefix.
        .filter(inner -> inner.getAddress()[0] != 0)
        .flatMap(inner -> find(FORBIDDEN, IpRange.of(inner)).stream())
        .findFirst();
  }

  private static Optional<Block> find(List<Block> blocks, IpRange range) {
    return blocks.stream().filter(block -> block.range.contains(range)).findFirst();
  }

  private static Optional<InetAddress> carriedIpv4(InetAddress address) {
    byte[] bytes = address.getAddress();
    if (bytes.length == 4 || address.isLoopbackAddress()) {
      return Optional.empty();
    }
    if (SIX_TO_FOUR.contains(address)) {
      return Optional.of(IpRange.address(Arrays.copyOfRange(bytes, 2, 6)));
    }
    byte[] last = Arrays.copyOfRange(bytes, 12, 16);
    if (TEREDO.contains(address)) {
      for (int i = 0; i < last.length; i++) {
        last[i] = (byte) ~last[i];
      }
      return Optional.of(IpRange.address(last));
    }
    return ZERO_PREFIXED.contains(address) || NAT64.contains(address)
        ? Optional.of(IpRange.address(last))
        : Optional.empty();
  }

  /** Refuses a range that could never be dialled, so that the mistake shows where it is made. */
  static void requireUsable(IpRange range, String subject) {
    Optional<String> kind =
        range.freeBits() == 0
            ? forbidden(range.firstAddress())
            : find(FORBIDDEN, range).map(Block::kind);
    if (kind.isPresent()) {
      throw Require.invalid(
          subject + " is " + kind.get() + ", which no policy can allow. Remove it.");
    }
  }

  public static IpRange privateNetwork(IpRange range) {
    requireUsable(range, "The private network " + range);
    return range;
  }

  /** Checks a pin and adds it to the others. */
  public static void pin(Map<String, String> pins, Host name, Host address) {
    Require.that(name.isName(), "Only a name can be pinned, and " + name + " is an address.");
    InetAddress target =
        address
            .address()
            .orElseThrow(
                () ->
                    Require.invalid("Pin " + name + " to an IP address, not to " + address + "."));
    requireUsable(IpRange.of(target), "The address " + address + " of " + name);
    String earlier = pins.putIfAbsent(name.toString(), address.toString());
    Require.that(
        earlier == null || earlier.equals(address.toString()),
        name + " is pinned to both " + earlier + " and " + address + ". Keep one.");
  }

  /** Refuses a credential whose secret could cross a network in the clear. */
  public static void requireProtectedScope(Credential credential, Map<String, String> pins) {
    for (EgressRule rule : EgressRule.parseAll(credential.scope())) {
      boolean onLoopback =
          rule.exactHost()
              .map(host -> Host.parse(pins.getOrDefault(host.toString(), host.toString())))
              .flatMap(Host::address)
              .filter(InetAddress::isLoopbackAddress)
              .isPresent();
      Require.that(
          rule.scheme() == EgressRule.Scheme.HTTPS || onLoopback,
          "The scope "
              + Text.quote(rule.toString())
              + " would send the secret of "
              + credential.name()
              + " unencrypted. Use https, or pin that name to a loopback address under hosts.");
    }
  }
}
