package dev.cordon.sandbox.core.internal.egress;

import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.NetworkInterface;
import java.net.Socket;
import java.util.List;

/** Every way in which the gateway touches the real network. Tests put a recorder in its place. */
public interface HostNetwork {
  HostNetwork SYSTEM = new HostNetwork() {};

  default List<InetAddress> resolve(String name) throws IOException {
    return List.of(InetAddress.getAllByName(name));
  }

  default List<InetAddress> ownAddresses() throws IOException {
    return NetworkInterface.networkInterfaces().flatMap(NetworkInterface::inetAddresses).toList();
  }

  default void connect(Socket socket, InetSocketAddress address) throws IOException {
    socket.connect(address, 10_000);
  }
}
