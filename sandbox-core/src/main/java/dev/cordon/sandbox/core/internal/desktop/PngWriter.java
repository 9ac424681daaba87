package dev.cordon.sandbox.core.internal.desktop;

import static java.nio.charset.StandardCharsets.US_ASCII;

import dev.cordon.sandbox.SandboxException;
import dev.cordon.sandbox.SandboxException.Code;
import dev.cordon.sandbox.core.internal.BulkOutput;
import dev.cordon.sandbox.core.internal.HeapBudget;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.zip.CRC32;
import java.util.zip.Deflater;
import java.util.zip.DeflaterOutputStream;

/**
 * Makes a PNG of a known size from rows of RGB pixels. The sandbox thus chooses no byte of the
 * file's structure. ImageIO would hold all the pixels at once, and needs a module that slim
 * runtimes lack.
 */
final class PngWriter extends BulkOutput {
  private static final long SIGNATURE = 0x89504e470d0a1a0aL;
  private static final byte BITS = 8;
  private static final byte RGB = 2;

  // A buffer that has just doubled, its contents, and the finished file.
  private static final int COPIES = 4;

  private final int width;
  private final int height;
  private final HeapBudget.Account heap;
  private final Deflater deflater = new Deflater();
  private final ByteArrayOutputStream packed = new ByteArrayOutputStream();
  private final DeflaterOutputStream rows = new DeflaterOutputStream(packed, deflater, 8192);
  private long received;
  private boolean tooHeavy;
  private boolean closed;

  PngWriter(int width, int height, HeapBudget heap) {
    this.width = width;
    this.height = height;
    this.heap = heap.open();
  }

  @Override
  protected synchronized void put(byte[] buffer, int offset, int length) throws IOException {
    int row = 3 * width;
    if (closed || received + length > (long) row * height) {
      throw new IOException("The sandbox sent more pixels than were asked for");
    }
    for (int done = 0; done < length; ) {
      int column = (int) (received % row);
      int count = Math.min(length - done, row - column);
      tooHeavy = tooHeavy || !heap.tryHold((long) COPIES * packed.size());
      if (!tooHeavy) {
        if (column == 0) {
          // Each row begins by saying that it has no filter.
          rows.write(0);
        }
        rows.write(buffer, offset + done, count);
      }
      done += count;
      received += count;
    }
  }

  synchronized byte[] finish() throws IOException {
    if (tooHeavy) {
      throw new SandboxException(
          Code.LIMIT_EXCEEDED,
          "The session's heap budget has no room for this screenshot. Ask for a smaller one.");
    }
    if (received != 3L * width * height) {
      throw new IOException("The sandbox sent fewer pixels than were asked for");
    }
    rows.finish();
    byte[] header = ByteBuffer.allocate(13).putInt(width).putInt(height).put(BITS).put(RGB).array();
    ByteBuffer file = ByteBuffer.allocate(8 + 3 * 12 + header.length + packed.size());
    file.putLong(SIGNATURE);
    chunk(file, "IHDR", header);
    chunk(file, "IDAT", packed.toByteArray());
    chunk(file, "IEND", new byte[0]);
    return file.array();
  }

  private static void chunk(ByteBuffer file, String type, byte[] data) {
    CRC32 sum = new CRC32();
    sum.update(type.getBytes(US_ASCII));
    sum.update(data);
    file.putInt(data.length).put(type.getBytes(US_ASCII)).put(data).putInt((int) sum.getValue());
  }

  @Override
  public synchronized void close() {
    closed = true;
    deflater.end();
    heap.close();
  }
}
