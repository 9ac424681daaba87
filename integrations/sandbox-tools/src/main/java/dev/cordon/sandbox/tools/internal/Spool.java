package dev.cordon.sandbox.tools.internal;

import dev.cordon.sandbox.SandboxException;
import dev.cordon.sandbox.internal.Text;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.io.RandomAccessFile;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.util.Base64;
import org.jspecify.annotations.Nullable;

/** Files' content in one temporary file of this machine, which goes when it is closed. */
final class Spool implements AutoCloseable {
  private static final int CHUNK = 64 << 10;

  /** One file's content. */
  record Blob(Spool spool, long start, long size, String hash) {
    void copyTo(OutputStream out) throws IOException {
      byte[] buffer = new byte[(int) Math.min(size, CHUNK)];
      for (long done = 0; done < size; done += CHUNK) {
        int count = (int) Math.min(size - done, CHUNK);
        spool.read(buffer, count, start + done);
        out.write(buffer, 0, count);
      }
    }
  }

  // Not a channel, which one interrupted caller would close for good.
  private final RandomAccessFile file;
  private final Path path;
  private final long most;
  private final byte[] buffer = new byte[CHUNK];
  private long end;

  Spool(long most) throws IOException {
    this.most = most;
    path = Files.createTempFile("cordon-mark-", "");
    file = new RandomAccessFile(path.toFile(), "rw");
    // Where an open file can be deleted, not even a crash leaves it behind.
    boolean unused = path.toFile().delete();
  }

  /** Adds content, unless it is that of the known blob, which is then returned. */
  synchronized Blob add(InputStream content, @Nullable Blob known) throws IOException {
    MessageDigest digest = digest("SHA-256");
    long size = 0;
    for (int count = take(content); count > 0; count = take(content)) {
      if (end + size + count > most) {
        throw new SandboxException(
            SandboxException.Code.LIMIT_EXCEEDED,
            "The files are larger than the sandbox's disk (%s). Mark a smaller folder."
                .formatted(Text.size(most)));
      }
      digest.update(buffer, 0, count);
      try {
        file.seek(end + size);
        file.write(buffer, 0, count);
      } catch (IOException e) {
        throw new SandboxException(
            SandboxException.Code.IO_FAILED, "Cannot write " + path + ": " + e.getMessage(), e);
      }
      size += count;
    }
    String hash = Base64.getEncoder().encodeToString(digest.digest());
    if (known != null && known.hash.equals(hash)) {
      return known;
    }
    end += size;
    return new Blob(this, end - size, size, hash);
  }

  private int take(InputStream content) throws IOException {
    return content.readNBytes(buffer, 0, CHUNK);
  }

  private synchronized void read(byte[] into, int count, long at) throws IOException {
    file.seek(at);
    file.readFully(into, 0, count);
  }

  static MessageDigest digest(String algorithm) {
    try {
      return MessageDigest.getInstance(algorithm);
    } catch (NoSuchAlgorithmException e) {
      throw new AssertionError("Every JVM has " + algorithm + ".", e);
    }
  }

  @Override
  public void close() throws IOException {
    file.close();
    Files.deleteIfExists(path);
  }
}
