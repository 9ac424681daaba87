package dev.cordon.sandbox.gvisor.internal.trace;

import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** The names of Linux's numbers, and its form of an address. */
final class Linux {
  private static final int ACCESS_MODE = 3;
  private static final int O_CREAT = 0100;
  private static final int O_TRUNC = 01000;
  private static final int O_APPEND = 02000;
  private static final int AF_INET = 2;
  private static final int AF_INET6 = 10;

  private static final Map<Long, String> ERRORS =
      Map.ofEntries(
          Map.entry(1L, "EPERM"),
          Map.entry(2L, "ENOENT"),
          Map.entry(4L, "EINTR"),
          Map.entry(6L, "ENXIO"),
          Map.entry(13L, "EACCES"),
          Map.entry(17L, "EEXIST"),
          Map.entry(20L, "ENOTDIR"),
          Map.entry(21L, "EISDIR"),
          Map.entry(22L, "EINVAL"),
          Map.entry(28L, "ENOSPC"),
          Map.entry(30L, "EROFS"),
          Map.entry(95L, "EOPNOTSUPP"),
          Map.entry(101L, "ENETUNREACH"),
          Map.entry(111L, "ECONNREFUSED"),
          Map.entry(113L, "EHOSTUNREACH"),
          Map.entry(115L, "EINPROGRESS"));

  private Linux() {}

  /** Creating or emptying a file changes it, whatever it is opened for. */
  static boolean writes(long flags) {
    return (flags & (ACCESS_MODE | O_CREAT | O_TRUNC)) != 0;
  }

  static String flags(long flags) {
    return List.of("O_RDONLY", "O_WRONLY", "O_RDWR", "O_ACCMODE").get((int) (flags & ACCESS_MODE))
        + ((flags & O_CREAT) != 0 ? "|O_CREAT" : "")
        + ((flags & O_TRUNC) != 0 ? "|O_TRUNC" : "")
        + ((flags & O_APPEND) != 0 ? "|O_APPEND" : "");
  }

  static Optional<String> error(long errno) {
    return errno == 0
        ? Optional.empty()
        : Optional.of(ERRORS.getOrDefault(errno, "errno " + errno));
  }

  /** Reads a sockaddr, unless it is not of the Internet's families. */
  static Optional<InetSocketAddress> address(byte[] raw) throws IOException {
    int family =
        raw.length < 8 ? 0 : ByteBuffer.wrap(raw).order(ByteOrder.nativeOrder()).getShort();
    if (family != AF_INET && (family != AF_INET6 || raw.length < 24)) {
      return Optional.empty();
    }
    byte[] address =
        family == AF_INET ? Arrays.copyOfRange(raw, 4, 8) : Arrays.copyOfRange(raw, 8, 24);
    return Optional.of(
        new InetSocketAddress(InetAddress.getByAddress(address), ByteBuffer.wrap(raw).getChar(2)));
  }
}
