package dev.cordon.sandbox.internal;

import static org.assertj.core.api.Assertions.assertThat;

import java.math.BigInteger;
import java.net.Inet6Address;
import java.net.InetAddress;
import java.net.UnknownHostException;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.List;
import java.util.Optional;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Every address here is only a value: nothing is looked up or dialled. */
class AddressGuardTest {
  private static final List<IpRange> NONE = List.of();
  private static final List<IpRange> EVERYTHING = ranges("0.0.0.0/0", "::/0");

  @ParameterizedTest
  @ValueSource(
      strings = {
        "0.0.0.0/8",
        "0.0.0.0/32",
        "10.0.0.0/8",
        "100.64.0.0/10",
        "127.0.0.0/8",
        "169.254.0.0/16",
        "172.16.0.0/12",
        "192.0.0.0/24",
        "192.0.0.0/29",
        "192.0.0.8/32",
        "192.0.0.9/32",
        "192.0.0.10/32",
        "192.0.0.170/32",
        "192.0.0.171/32",
        "192.0.2.0/24",
        "192.31.196.0/24",
        "192.52.193.0/24",
        "192.88.99.0/24",
        "192.88.99.2/32",
        "192.168.0.0/16",
        "192.175.48.0/24",
        "198.18.0.0/15",
        "198.51.100.0/24",
        "203.0.113.0/24",
        "240.0.0.0/4",
        "255.255.255.255/32",
        "::1/128",
        "::/128",
        "64:ff9b::/96",
        "64:ff9b:1::/48",
        "100::/64",
        "100:0:0:1::/64",
        "2001::/23",
        "2001::/32",
        "2001:1::1/128",
        "2001:1::2/128",
        "2001:1::3/128",
        "2001:2::/48",
        "2001:3::/32",
        "2001:4:112::/48",
        "2001:10::/28",
        "2001:20::/28",
        "2001:30::/28",
        "2001:db8::/32",
        "2002::/16",
        "2620:4f:8000::/48",
        "3fff::/20",
        "5f00::/16",
        "fc00::/7",
        "fe80::/10"
      })
  void bothEndsOfEveryIanaSpecialPurposeBlockAreRefused(String block) {
    assertThat(ends(block)).allMatch(address -> objection(address, NONE, NONE).isPresent());
  }

  @ParameterizedTest
  @ValueSource(strings = {"224.0.0.0/4", "ff00::/8", "fec0::/10", "::/96"})
  void multicastAndDeprecatedBlocksAreRefused(String block) {
    assertThat(ends(block)).allMatch(address -> objection(address, NONE, NONE).isPresent());
  }

  // ::ffff:0:0/96 is the registries' one other entry. The JDK dials it as the IPv4 address.
  @ParameterizedTest
  @CsvSource({"00000000, true", "ffffffff, true", "0a000001, true", "08080808, false"})
  void aMappedAddressIsJudgedAsItsIpv4(String ipv4, boolean refused) throws UnknownHostException {
    byte[] bytes = HexFormat.of().parseHex("00".repeat(10) + "ffff" + ipv4);
    InetAddress mapped = Inet6Address.getByAddress(null, bytes, 0);

    assertThat(objection(mapped, NONE, NONE).isPresent()).isEqualTo(refused);
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "1.0.0.0",
        "9.255.255.255",
        "11.0.0.0",
        "100.63.255.255",
        "100.128.0.0",
        "126.255.255.255",
        "128.0.0.0",
        "168.63.129.15",
        "168.63.129.17",
        "169.253.255.255",
        "169.255.0.0",
        "172.15.255.255",
        "172.32.0.0",
        "191.255.255.255",
        "192.0.1.0",
        "192.0.1.255",
        "192.0.3.0",
        "192.31.195.255",
        "192.31.197.0",
        "192.52.192.255",
        "192.52.194.0",
        "192.88.98.255",
        "192.88.100.0",
        "192.167.255.255",
        "192.169.0.0",
        "192.175.47.255",
        "192.175.49.0",
        "198.17.255.255",
        "198.20.0.0",
        "198.51.99.255",
        "198.51.101.0",
        "203.0.112.255",
        "203.0.114.0",
        "223.255.255.255",
        "2001:200::",
        "2001:db7:ffff::",
        "2001:db9::",
        "2003::",
        "2620:4f:7fff::",
        "2620:4f:8001::",
        "2a00::a9fe:a9fe"
      })
  void thePublicNeighboursOfThoseBlocksPass(String address) {
    assertThat(objection(address(address), NONE, NONE)).isEmpty();
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "169.254.169.254",
        "169.254.170.2",
        "100.100.100.200",
        "168.63.129.16",
        "192.0.0.192",
        "fd00:ec2::254",
        "fd00:ec2::23",
        "fd20:ce::254",
        "fd00:c1::a9fe:a9fe",
        "fd00:a9fe:a9fe::1",
        "fd00:42::42",
        "fd00:100::100:200",
        "100.96.0.96",
        "fe80::a9fe:a9fe",
        "0.0.0.0",
        "::",
        "224.0.0.1"
      })
  void noPolicyOpensMetadataOrLinkLocalAddresses(String text) {
    assertThat(AddressGuard.forbidden(address(text))).isPresent();
    assertThat(objection(address(text), ranges(text), EVERYTHING)).isPresent();
  }

  @ParameterizedTest
  @CsvSource({
    "::a9fe:a9fe, ::808:808",
    "::ffff:0:a9fe:a9fe, ::ffff:0:808:808",
    "64:ff9b::a9fe:a9fe, 64:ff9b::808:808",
    "64:ff9b:1::a9fe:a9fe, 64:ff9b:1::808:808",
    "64:ff9b:1:0:a9:fea9:fe00:0, 64:ff9b:1:0:8:808:800:0",
    "64:ff9b:1:a9:fe:a9fe:808:808, 64:ff9b:1:8:8:808:808:808",
    "64:ff9b:1:a9fe:a9:fe00:808:808, 64:ff9b:1:808:8:800:808:808",
    "2002:a9fe:a9fe::1, 2002:808:808::1",
    "2001::5601:5601, 2001::f7f7:f7f7"
  })
  void aMetadataAddressCarriedInIpv6IsForbidden(String metadata, String publicTwin) {
    assertThat(objection(address(metadata), ranges(metadata), EVERYTHING)).contains("link-local");
    assertThat(objection(address(publicTwin), NONE, EVERYTHING)).isEmpty();
    assertThat(objection(address(publicTwin), NONE, NONE)).isPresent();
  }

  @Test
  void openingNat64OpensNoPrivateAddressBehindIt() {
    List<IpRange> nat64 = ranges("64:ff9b::/96");

    assertThat(objection(address("64:ff9b::808:808"), NONE, nat64)).isEmpty();
    assertThat(objection(address("64:ff9b::a00:1"), NONE, nat64)).isPresent();
    assertThat(objection(address("64:ff9b::a00:1"), NONE, ranges("64:ff9b::/96", "10.0.0.0/8")))
        .isEmpty();
  }

  @Test
  void aPrivateNetworkOpensItselfOnly() {
    assertThat(objection(address("10.20.0.1"), NONE, ranges("10.20.0.0/16"))).isEmpty();
    assertThat(objection(address("10.21.0.1"), NONE, ranges("10.20.0.0/16"))).contains("private");
  }

  @Test
  void aRangeRuleOpensSpecialAddressesOnlyFromInsideTheirBlock() {
    assertThat(objection(address("10.0.0.1"), ranges("10.0.0.0/8"), NONE)).isEmpty();
    assertThat(objection(address("10.0.0.1"), ranges("10.0.0.0/7"), NONE)).contains("private");
    assertThat(objection(address("127.0.0.1"), EVERYTHING, NONE)).contains("loopback");
  }

  @ParameterizedTest
  @CsvSource({"10.0.0.5, 10.0.0.6", "11.0.0.5, 11.0.0.6", "2a00::5, 2a00::6"})
  void noRangeOpensThisMachinesOwnAddress(String own, String neighbour) {
    List<InetAddress> mine = List.of(address(own));

    assertThat(AddressGuard.objection(address(own), ranges(own), EVERYTHING, mine))
        .contains("an address of this machine");
    assertThat(AddressGuard.objection(address(neighbour), NONE, EVERYTHING, mine)).isEmpty();
  }

  @ParameterizedTest
  @ValueSource(strings = {"127.0.0.1", "::1"})
  void loopbackOpensWhenItIsNamed(String text) {
    List<InetAddress> mine = List.of(address(text));

    assertThat(AddressGuard.objection(address(text), NONE, NONE, mine)).contains("loopback");
    assertThat(AddressGuard.objection(address(text), ranges(text), NONE, mine)).isEmpty();
  }

  private static Optional<String> objection(
      InetAddress address, List<IpRange> named, List<IpRange> privateNetworks) {
    return AddressGuard.objection(address, named, privateNetworks, List.of());
  }

  private static List<InetAddress> ends(String block) {
    IpRange range = IpRange.parse(block);
    BigInteger size = BigInteger.ONE.shiftLeft(range.freeBits());
    BigInteger last = range.first().add(size).subtract(BigInteger.ONE);
    return List.of(
        range.firstAddress(), new IpRange(last, range.width(), range.width()).firstAddress());
  }

  private static InetAddress address(String literal) {
    return Host.parse(literal).address().orElseThrow();
  }

  private static List<IpRange> ranges(String... texts) {
    return Arrays.stream(texts).map(IpRange::parse).toList();
  }
}
