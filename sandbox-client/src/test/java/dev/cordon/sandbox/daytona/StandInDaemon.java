package dev.cordon.sandbox.daytona;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.cordon.sandbox.core.internal.Threads;
import java.io.IOException;
import java.io.InputStream;
import java.util.List;
import okhttp3.Response;
import okhttp3.WebSocket;
import okhttp3.WebSocketListener;
import okio.ByteString;

/** Joins a WebSocket to a login shell on a real terminal, as uid 1000 in a machine of its own. */
final class StandInDaemon extends WebSocketListener {
  private static final int LONGEST_MESSAGE = 64 * 1024;
  private static final int PIECE = 4096;
  private static final int MOST_QUEUED = 256 * PIECE;

  private final Process machine;

  /** Takes what runs a command in a new machine, and the terminal's request. */
  StandInDaemon(ProcessBuilder newMachine, String request) throws IOException {
    String source;
    try (InputStream in = getClass().getResourceAsStream("/terminal.py")) {
      source = new String(in.readAllBytes(), UTF_8);
    }
    List<String> daemon =
        List.of(
            "env",
            "HOME=/home/daytona",
            "PATH=/opt/venv/bin:/usr/bin:/bin",
            "FROM_THE_IMAGE=1",
            "DAYTONA_SANDBOX_ID=1",
            "python3",
            "-ISc",
            source,
            request);
    newMachine.command().addAll(daemon);
    machine = newMachine.redirectError(ProcessBuilder.Redirect.INHERIT).start();
  }

  @Override
  public void onOpen(WebSocket socket, Response response) {
    socket.send("{\"type\":\"control\",\"status\":\"connected\"}");
    Threads.POOL.execute(() -> pump(socket));
  }

  private void pump(WebSocket socket) {
    byte[] piece = new byte[PIECE];
    try (InputStream from = machine.getInputStream()) {
      for (int count = from.read(piece); count >= 0; count = from.read(piece)) {
        if (socket.queueSize() > MOST_QUEUED) {
          socket.close(1008, "slow consumer");
        }
        socket.send(ByteString.of(piece, 0, count));
      }
      socket.close(1011, "{\"exitCode\":" + machine.onExit().join().exitValue() + "}");
    } catch (IOException e) {
      socket.close(1011, "PTY session unavailable");
    }
  }

  @Override
  public void onMessage(WebSocket socket, ByteString bytes) {
    if (bytes.size() > LONGEST_MESSAGE) {
      socket.close(1009, "too long");
      return;
    }
    try {
      bytes.write(machine.getOutputStream());
      machine.getOutputStream().flush();
    } catch (IOException e) {
      socket.close(1011, "PTY session unavailable");
    }
  }

  Process machine() {
    return machine;
  }
}
