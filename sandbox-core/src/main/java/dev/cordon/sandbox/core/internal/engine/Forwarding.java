package dev.cordon.sandbox.core.internal.engine;

import dev.cordon.sandbox.AuditEvent;
import dev.cordon.sandbox.ForwardedPort;
import dev.cordon.sandbox.GuardedPort;
import dev.cordon.sandbox.SandboxException;
import dev.cordon.sandbox.SandboxException.Code;
import dev.cordon.sandbox.core.internal.audit.Details;
import dev.cordon.sandbox.core.internal.audit.Keys;
import dev.cordon.sandbox.core.internal.audit.Recorder;
import dev.cordon.sandbox.core.internal.ingress.Guardable;
import dev.cordon.sandbox.core.internal.ingress.Guardable.Claim;
import dev.cordon.sandbox.core.internal.ingress.PortToken;
import dev.cordon.sandbox.internal.Require;
import java.net.InetSocketAddress;
import java.net.URI;
import java.util.ArrayList;
import java.util.List;

/** Counts and records a session's forwarded ports. */
public final class Forwarding {
  private static final int MOST_PORTS = 32;
  private static final int ATTEMPTS = 5;

  private final Workload workload;
  private final Recorder trail;
  private final List<Workload.Port> ports = new ArrayList<>();

  Forwarding(Workload workload, Recorder trail) {
    this.workload = workload;
    this.trail = trail;
  }

  public static void requirePorts(int port, int localPort) {
    Require.that(
        port >= 1 && port <= 65_535, "A sandbox's port is from 1 to 65535, not " + port + ".");
    Require.that(
        localPort >= 0 && localPort <= 65_535,
        "A local port is from 1 to 65535, or 0 for any free one, not " + localPort + ".");
  }

  ForwardedPort open(int sandboxPort, int localPort) {
    return serve(listen(sandboxPort, localPort), Details.NONE);
  }

  GuardedPort openGuarded(int sandboxPort, int localPort, String firstPage) {
    PortToken token = new PortToken(firstPage);
    for (int attempt = 0; attempt < (localPort == 0 ? ATTEMPTS : 1); attempt++) {
      Workload.Port port = listen(sandboxPort, localPort);
      if (!(port instanceof Guardable guardable)) {
        port.close();
        throw new SandboxException(Code.UNSUPPORTED, "This backend's ports cannot demand a token.");
      }
      Claim claim = guardable.demand(token);
      if (claim != Claim.TAKEN) {
        return new Guarded(serve(port, Details.of(Keys.GUARDED, true)), token, claim);
      }
    }
    throw new SandboxException(
        Code.IO_FAILED,
        "Another program has that port on ::1, where a browser would send it the token. Choose"
            + " another local port.");
  }

  private Workload.Port listen(int sandboxPort, int localPort) {
    requirePorts(sandboxPort, localPort);
    Workload.Port port;
    synchronized (this) {
      ports.removeIf(each -> !each.isOpen());
      if (ports.size() >= MOST_PORTS) {
        throw new SandboxException(
            Code.LIMIT_EXCEEDED,
            "A session can forward " + MOST_PORTS + " ports at once. Close one first.");
      }
      port = workload.listen(sandboxPort, localPort);
      ports.add(port);
    }
    return port;
  }

  private ForwardedPort serve(Workload.Port port, Details kind) {
    Details where =
        Details.of(Keys.PORT, port.sandboxPort()).with(Keys.LOCAL_PORT, port.address().getPort());
    trail.record(AuditEvent.Type.FORWARD_OPENED, where.with(kind));
    port.serve(
        (type, details) -> trail.record(type, where.with(details)),
        () -> trail.record(AuditEvent.Type.FORWARD_CLOSED, where));
    return port;
  }

  private record Guarded(ForwardedPort port, PortToken secrets, Claim claim)
      implements GuardedPort {
    @Override
    public URI link() {
      if (claim != Claim.HELD) {
        throw new SandboxException(
            Code.UNSUPPORTED,
            "This JVM runs with java.net.preferIPv4Stack=true, so it cannot hold the port on ::1,"
                + " where a browser would send the link's token to whoever listens. Start the JVM"
                + " without that property, or have a program send token() to address().");
      }
      return secrets.link(address().getPort());
    }

    @Override
    public String token() {
      return secrets.token();
    }

    @Override
    public InetSocketAddress address() {
      return port.address();
    }

    @Override
    public int sandboxPort() {
      return port.sandboxPort();
    }

    @Override
    public boolean isOpen() {
      return port.isOpen();
    }

    @Override
    public void close() {
      port.close();
    }

    @Override
    public String toString() {
      return port + ", with a token";
    }
  }
}
