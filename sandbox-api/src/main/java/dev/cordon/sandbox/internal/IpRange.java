package dev.cordon.sandbox.internal;

import java.math.BigInteger;
import java.net.InetAddress;
import java.net.UnknownHostException;
import java.util.ArrayList;
import java.util.List;

/** A block of IPv4 or IPv6 addresses. {@code width} is 32 or 128. */
public record IpRange(BigInteger first, int prefix, int width) {
  public static IpRange of(InetAddress address) {
    byte[] bytes = address.getAddress();
    return new IpRange(new BigInteger(1, bytes), bytes.length * 8, bytes.length * 8);
  }

  /** Parses {@code address} or {@code address/prefix}. */
  public static IpRange parse(String given) {
    String[] parts = given.split("/", 2);
    String subject = Text.quote(given) + " is not an address range";
    IpRange single =
        of(
            Host.tryParse(parts[0])
                .flatMap(Host::address)
                .orElseThrow(() -> Require.invalid(subject + ". Write one such as 10.20.0.0/16.")));
    if (parts.length == 1) {
      return single;
    }
    Require.that(
        parts[1].matches("0|[1-9][0-9]{0,2}") && Integer.parseInt(parts[1]) <= single.width,
        subject + ": the prefix must be from 0 to " + single.width + ".");
    IpRange range = single.widenedTo(Integer.parseInt(parts[1]));
    Require.that(
        range.first.equals(single.first),
        subject + ": it has bits set after the prefix. Write " + range + " or " + single + ".");
    return range;
  }

  static InetAddress address(byte[] bytes) {
    try {
      return InetAddress.getByAddress(bytes);
    } catch (UnknownHostException e) {
      throw new IllegalArgumentException("An address has 4 or 16 bytes", e);
    }
  }

  public IpRange widenedTo(int shorter) {
    int free = width - shorter;
    return new IpRange(first.shiftRight(free).shiftLeft(free), shorter, width);
  }

  public boolean contains(IpRange other) {
    return width == other.width && prefix <= other.prefix && equals(other.widenedTo(prefix));
  }

  public boolean contains(InetAddress address) {
    return contains(of(address));
  }

  /** Returns how many bits vary within the range: 0 for a single address. */
  public int freeBits() {
    return width - prefix;
  }

  public InetAddress firstAddress() {
    return at(0);
  }

  /** Lists every address of a small range. */
  public List<InetAddress> addresses() {
    List<InetAddress> all = new ArrayList<>();
    for (int offset = 0; offset < 1 << freeBits(); offset++) {
      all.add(at(offset));
    }
    return all;
  }

  private InetAddress at(int offset) {
    BigInteger value = first.add(BigInteger.valueOf(offset));
    byte[] bytes = new byte[width / 8];
    for (int i = 0; i < bytes.length; i++) {
      bytes[i] = value.shiftRight(width - 8 * (i + 1)).byteValue();
    }
    return address(bytes);
  }

  @Override
  public String toString() {
    return firstAddress().getHostAddress() + "/" + prefix;
  }
}
