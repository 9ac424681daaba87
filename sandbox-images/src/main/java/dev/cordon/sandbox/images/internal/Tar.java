package dev.cordon.sandbox.images.internal;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.github.luben.zstd.ZstdInputStreamNoFinalizer;
import dev.cordon.sandbox.core.internal.BulkInput;
import dev.cordon.sandbox.internal.Text;
import java.io.BufferedInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.security.MessageDigest;
import java.time.DateTimeException;
import java.util.HexFormat;
import java.util.zip.GZIPInputStream;
import org.apache.commons.compress.archivers.tar.TarArchiveEntry;
import org.apache.commons.compress.archivers.tar.TarArchiveInputStream;
import org.apache.commons.compress.archivers.tar.TarConstants;
import org.jspecify.annotations.Nullable;

/** Reads a plain, gzip or zstd tar stream within a budget, and hashes it on the way. */
final class Tar implements AutoCloseable {
  // The library holds long names and extended headers in memory, and recurses for each.
  private static final int LARGEST_HEADER = 256 << 10;

  private final ImageBudget budget;
  private final MessageDigest hash;
  private final InputStream plain;
  private final InputStream metered = new Metered();
  private final TarArchiveInputStream entries;
  private final byte[] buffer = new byte[64 << 10];
  private long position;
  private long headerEnd = Long.MAX_VALUE;
  private @Nullable TarArchiveEntry current;

  Tar(InputStream source, String digestKind, ImageBudget budget) throws IOException {
    this.budget = budget;
    this.hash = Digest.start(digestKind);
    try {
      plain = new BufferedInputStream(decompressed(source), buffer.length);
    } catch (IOException | RuntimeException e) {
      source.close();
      throw e;
    }
    entries = new TarArchiveInputStream(metered, TarConstants.DEFAULT_RCDSIZE, UTF_8.name());
  }

  // By content, since media types are often wrong and archives have none.
  private static InputStream decompressed(InputStream source) throws IOException {
    InputStream in = new BufferedInputStream(source, 64 << 10);
    in.mark(4);
    String magic = HexFormat.of().formatHex(in.readNBytes(4));
    in.reset();
    if (magic.startsWith("1f8b")) {
      return new GZIPInputStream(in, 64 << 10);
    }
    try {
      return magic.matches("28b52ffd|5.2a4d18") ? new ZstdInputStreamNoFinalizer(in) : in;
    } catch (LinkageError e) {
      throw new BadImage(
          "The zstd library did not load: "
              + Text.quote(e.toString())
              + ". Set java.io.tmpdir to a folder from which programs may run.");
    }
  }

  static boolean isFile(TarArchiveEntry entry) {
    return switch (entry.getLinkFlag()) {
      case TarConstants.LF_NORMAL,
          TarConstants.LF_OLDNORM,
          TarConstants.LF_CONTIG,
          TarConstants.LF_GNUTYPE_SPARSE ->
          !entry.isDirectory();
      default -> false;
    };
  }

  @Nullable TarArchiveEntry next() throws IOException {
    if (current != null) {
      copy(entries, OutputStream.nullOutputStream());
    }
    headerEnd = position + LARGEST_HEADER;
    try {
      current = entries.getNextEntry();
    } catch (IllegalArgumentException | IndexOutOfBoundsException | DateTimeException e) {
      throw new IOException("A header is damaged", e);
    }
    headerEnd = Long.MAX_VALUE;
    if (current == null && position % TarConstants.DEFAULT_RCDSIZE != 0) {
      throw new IOException("It ends in the middle of a header");
    }
    if (current != null && !current.isCheckSumOK()) {
      throw new IOException("A header has the wrong checksum");
    }
    if (current != null && current.isSparse()) {
      // The holes are written out.
      budget.spend(current.getRealSize());
    }
    return current;
  }

  /** Writes the current entry to a new file. */
  void save(Path file) throws IOException {
    try (OutputStream out = Files.newOutputStream(file, StandardOpenOption.CREATE_NEW)) {
      copy(entries, out);
    }
  }

  /** Reads what follows the last entry, and returns the hash of all. */
  MessageDigest finish() throws IOException {
    copy(metered, OutputStream.nullOutputStream());
    return hash;
  }

  private void copy(InputStream in, OutputStream out) throws IOException {
    for (int count = in.read(buffer); count > 0; count = in.read(buffer)) {
      budget.spend(0);
      out.write(buffer, 0, count);
    }
  }

  @Override
  public void close() throws IOException {
    plain.close();
  }

  private final class Metered extends BulkInput {
    @Override
    protected int fill(byte[] into, int offset, int length) throws IOException {
      int count = plain.read(into, offset, length);
      if (count > 0) {
        hash.update(into, offset, count);
        budget.spend(count);
        position += count;
      }
      if (position > headerEnd) {
        throw new IOException("A header is over " + Text.size(LARGEST_HEADER));
      }
      return count;
    }
  }
}
