package dev.cordon.sandbox.internal;

import dev.cordon.sandbox.SandboxException;
import java.net.IDN;
import java.net.Inet6Address;
import java.net.InetAddress;
import java.net.UnknownHostException;
import java.util.Locale;
import java.util.Optional;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * A DNS name or an address, in the one form that the matcher, the resolver and the log all see.
 *
 * <p>Every host, whether from a rule, a DNS question, an SNI or a Host header, passes through
 * {@link #parse}. Whatever two programs might read differently is refused there.
 */
public final class Host {
  private static final String OCTET = "(25[0-5]|2[0-4][0-9]|1[0-9][0-9]|[1-9]?[0-9])";
  private static final Pattern IPV4 = Pattern.compile(OCTET + "(\\." + OCTET + "){3}");
  private static final Pattern IPV6 = Pattern.compile("[0-9a-f:]{2,39}");
  private static final Pattern LABEL = Pattern.compile("[a-z0-9_]([a-z0-9_-]{0,61}[a-z0-9_])?");
  private static final Pattern NUMBER = Pattern.compile("[0-9]+|0x[0-9a-f]*");

  // IDNA 2003, which the JDK has, and IDNA 2008 map these to different names.
  private static final Pattern DEVIATION = Pattern.compile("[\u00df\u1e9e\u03c2\u200c\u200d]");

  private final String text;
  private final @Nullable InetAddress address;

  private Host(String text, @Nullable InetAddress address) {
    this.text = text;
    this.address = address;
  }

  public static Host of(InetAddress address) {
    InetAddress bare = IpRange.address(address.getAddress());
    return new Host(bare.getHostAddress(), bare);
  }

  public static Host parse(String given) {
    if (given.length() > 1024) {
      throw refused(given, "it is too long");
    }
    if (given.indexOf(':') >= 0 || given.startsWith("[")) {
      return parseIpv6(given);
    }
    if (IPV4.matcher(given).matches()) {
      return literal(given, given);
    }
    String name = toAscii(given).toLowerCase(Locale.ROOT);
    if (name.endsWith(".")) {
      name = name.substring(0, name.length() - 1);
    }
    String[] labels = name.split("\\.", -1);
    for (String label : labels) {
      if (!LABEL.matcher(label).matches()) {
        throw refused(given, "each part needs 1 to 63 letters, digits or inner hyphens");
      }
    }
    if (name.length() > 253) {
      throw refused(given, "it is too long");
    }
    if (NUMBER.matcher(labels[labels.length - 1]).matches()) {
      throw refused(given, "write an IPv4 address as four plain decimals, such as 192.0.2.1");
    }
    return new Host(name, null);
  }

  /** Parses text from a sandbox, where a refusal is an ordinary event. */
  public static Optional<Host> tryParse(String given) {
    try {
      return Optional.of(parse(given));
    } catch (SandboxException refused) {
      return Optional.empty();
    }
  }

  private static String toAscii(String given) {
    if (given.chars().allMatch(c -> c < 0x80)) {
      return given;
    }
    if (DEVIATION.matcher(given).find()) {
      throw refused(given, "clients spell it in different ways, so write its xn-- form");
    }
    try {
      return IDN.toASCII(given);
    } catch (IllegalArgumentException e) {
      throw refused(given, "it is not a valid international name");
    }
  }

  private static Host parseIpv6(String given) {
    boolean bracketed = given.startsWith("[") && given.endsWith("]");
    String bare = bracketed ? given.substring(1, given.length() - 1) : given;
    if (bare.indexOf(':') < 0 || !IPV6.matcher(bare.toLowerCase(Locale.ROOT)).matches()) {
      throw refused(given, "an IPv6 address has only hex digits and colons, and no zone");
    }
    Host host = literal(given, "[" + bare + "]");
    if (!(host.address instanceof Inet6Address)) {
      throw refused(given, "write an IPv4 address as IPv4");
    }
    return host;
  }

  // Only literals get here, and the JDK looks up no literal.
  private static Host literal(String given, String literal) {
    try {
      return of(InetAddress.getByName(literal));
    } catch (UnknownHostException e) {
      throw refused(given, "it is not a valid address");
    }
  }

  private static SandboxException refused(String given, String why) {
    return Require.invalid(Text.quote(given) + " is not a host: " + why + ".");
  }

  /** Returns the address, if this is one and not a name. */
  public Optional<InetAddress> address() {
    return Optional.ofNullable(address);
  }

  public boolean isName() {
    return address == null;
  }

  public boolean isBelow(Host parent) {
    return isName() && parent.isName() && text.endsWith("." + parent.text);
  }

  /** Returns the host as a URL has it, with brackets around an IPv6 address. */
  public String inUrl() {
    return address instanceof Inet6Address ? "[" + text + "]" : text;
  }

  @Override
  public boolean equals(@Nullable Object other) {
    return other instanceof Host that && text.equals(that.text);
  }

  @Override
  public int hashCode() {
    return text.hashCode();
  }

  @Override
  public String toString() {
    return text;
  }
}
