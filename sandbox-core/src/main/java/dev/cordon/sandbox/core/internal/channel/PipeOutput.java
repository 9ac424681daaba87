package dev.cordon.sandbox.core.internal.channel;

import dev.cordon.sandbox.core.internal.BulkOutput;
import java.io.FileInputStream;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Path;

/**
 * The writing end of a Linux pipe that nobody else writes to. It can tell that a small write will
 * not wait, whatever the reader does. One thread uses it at a time.
 */
public final class PipeOutput extends BulkOutput {
  // The smallest pipe is one page, all of which is free again only once it has been read empty.
  private static final int PAGE = 4096;

  private final FileOutputStream out;
  private final InputStream unread;
  private long sinceEmpty = PAGE;

  public PipeOutput(Path pipe) throws IOException {
    out = new FileOutputStream(pipe.toFile(), true);
    unread = new FileInputStream(out.getFD());
  }

  /** Writes the bytes if that cannot wait, and returns whether it did. */
  boolean offer(byte[] bytes) throws IOException {
    if (sinceEmpty + bytes.length > PAGE) {
      if (bytes.length > PAGE || unread.available() > 0) {
        return false;
      }
      sinceEmpty = 0;
    }
    write(bytes);
    return true;
  }

  @Override
  protected void put(byte[] buffer, int offset, int length) throws IOException {
    sinceEmpty += length;
    out.write(buffer, offset, length);
  }

  @Override
  public void close() throws IOException {
    out.close();
  }
}
