package dev.cordon.sandbox.mcp;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.io.OutputStream;
import java.util.concurrent.RejectedExecutionException;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Writes whole lines from a thread of its own. A client that is busy writing and does not read
 * would otherwise deadlock with the thread that reads from it.
 */
final class LineWriter implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(LineWriter.class);

  private final Workers thread = Workers.single("cordon-mcp-writer");
  private final OutputStream out;

  LineWriter(OutputStream out) {
    this.out = out;
  }

  void send(String line) {
    try {
      thread.executor().execute(() -> write(line));
    } catch (RejectedExecutionException e) {
      LOG.debug("A reply was ready only after the MCP client had left.");
    }
  }

  private void write(String line) {
    try {
      out.write((line + "\n").getBytes(UTF_8));
      out.flush();
    } catch (IOException e) {
      LOG.warn("Cannot write to the MCP client: {}", e.getMessage());
    }
  }

  @Override
  public void close() {
    thread.close();
  }
}
