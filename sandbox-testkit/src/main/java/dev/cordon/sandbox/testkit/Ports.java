package dev.cordon.sandbox.testkit;

import dev.cordon.sandbox.AuditEvent;
import dev.cordon.sandbox.ForwardedPort;
import dev.cordon.sandbox.internal.Forwarding;
import java.net.InetSocketAddress;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** One sandbox's forwarded ports, none of which has a socket. The machine's lock guards them. */
final class Ports {
  private final Machine machine;
  private final Set<Port> open = new LinkedHashSet<>();
  private final Map<Integer, Integer> standIns = new HashMap<>();

  Ports(Machine machine) {
    this.machine = machine;
  }

  void listen(int port, int standIn) {
    synchronized (machine.lock) {
      standIns.put(port, standIn);
    }
  }

  ForwardedPort forward(int port, int localPort) {
    Port forwarded = new Port(port, localPort);
    machine.change(
        () -> {
          Forwarding.require(port, localPort, open.size());
          open.add(forwarded);
          forwarded.record(AuditEvent.Type.FORWARD_OPENED);
        });
    return forwarded;
  }

  void closeAll() {
    List.copyOf(open).forEach(Port::close);
  }

  private final class Port implements ForwardedPort {
    private final int port;
    private final int localPort;

    Port(int port, int localPort) {
      this.port = port;
      this.localPort = localPort;
    }

    void record(AuditEvent.Type type) {
      machine.trail.record(type, "port", port, "localPort", address().getPort());
    }

    @Override
    @SuppressWarnings("AddressSelection")
    public InetSocketAddress address() {
      synchronized (machine.lock) {
        return new InetSocketAddress("127.0.0.1", standIns.getOrDefault(port, localPort));
      }
    }

    @Override
    public int sandboxPort() {
      return port;
    }

    @Override
    public boolean isOpen() {
      synchronized (machine.lock) {
        return open.contains(this);
      }
    }

    @Override
    public void close() {
      synchronized (machine.lock) {
        if (open.remove(this)) {
          record(AuditEvent.Type.FORWARD_CLOSED);
        }
      }
    }
  }
}
