package dev.cordon.sandbox.conformance.internal;

import static java.time.Duration.ofMinutes;

import java.io.IOException;
import java.io.InputStream;
import java.net.Socket;
import java.net.UnixDomainSocketAddress;
import java.nio.ByteBuffer;
import java.nio.channels.SocketChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import org.awaitility.Awaitility;

/** A server that a script in the checkout's {@code bin} runs on a Unix socket, with no network. */
final class ServerProcess {
  static final Path CHECKOUT = checkout();

  private final Process process;

  ServerProcess(String script, Path programs, Path folder, Callable<Boolean> isReady)
      throws IOException {
    Path log = folder.resolve("server.log");
    process =
        new ProcessBuilder(CHECKOUT + "/bin/" + script, programs.toString(), folder.toString())
            .redirectErrorStream(true)
            .redirectOutput(log.toFile())
            .start();
    Awaitility.await().atMost(ofMinutes(3)).until(() -> !process.isAlive() || isReady.call());
    if (!process.isAlive()) {
      throw new IOException(
          script + " failed. bin/check --all installs its programs.\n" + Files.readString(log));
    }
  }

  private static Path checkout() {
    for (Path at = Path.of("").toAbsolutePath(); at != null; at = at.getParent()) {
      if (Files.exists(at.resolve("bin/setup.sh"))) {
        return at;
      }
    }
    throw new IllegalStateException("The test servers run only inside Cordon's checkout.");
  }

  static void relay(Socket client, Path socket) throws IOException {
    try (SocketChannel server = SocketChannel.open(UnixDomainSocketAddress.of(socket))) {
      Thread upload =
          new Thread(
              () -> {
                byte[] buffer = new byte[1 << 16];
                try (server) {
                  InputStream in = client.getInputStream();
                  for (int count = in.read(buffer); count >= 0; count = in.read(buffer)) {
                    server.write(ByteBuffer.wrap(buffer, 0, count));
                  }
                } catch (IOException e) {
                  // One side has hung up.
                }
              });
      upload.start();
      for (ByteBuffer buffer = ByteBuffer.allocate(1 << 16);
          server.read(buffer) >= 0;
          buffer.clear()) {
        client.getOutputStream().write(buffer.array(), 0, buffer.position());
      }
    }
  }

  /** Sends a signal to each of the server's processes. */
  void signal(String name) throws IOException {
    List<String> command = new ArrayList<>(List.of("bash", "-c", "kill -s \"$0\" \"$@\"", name));
    process.descendants().forEach(each -> command.add(Long.toString(each.pid())));
    new ProcessBuilder(command).start().onExit().join();
  }

  void stop() throws IOException {
    process.getOutputStream().close();
    process.onExit().join();
  }
}
