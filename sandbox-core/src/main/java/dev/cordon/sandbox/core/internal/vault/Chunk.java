package dev.cordon.sandbox.core.internal.vault;

import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;

/**
 * A piece of content in a pack, or with no pack a run of zeros.
 *
 * @param length before encryption
 */
record Chunk(long pack, int offset, int length, Hash hash) {
  /** Half of a SHA-256. A workload that finds a collision confuses only two of its own files. */
  record Hash(long high, long low) {}

  static Chunk zeros(int length) {
    return new Chunk(0, 0, length, new Hash(0, 0));
  }

  boolean isZeros() {
    return pack == 0;
  }

  int storedLength() {
    return length + Gcm.TAG;
  }

  static void write(List<Chunk> chunks, DataOutputStream out) throws IOException {
    out.writeInt(chunks.size());
    for (Chunk chunk : chunks) {
      out.writeLong(chunk.pack);
      out.writeInt(chunk.offset);
      out.writeInt(chunk.length);
      out.writeLong(chunk.hash.high);
      out.writeLong(chunk.hash.low);
    }
  }

  static List<Chunk> read(DataInputStream in) throws IOException {
    List<Chunk> chunks = new ArrayList<>();
    for (int left = in.readInt(); left > 0; left--) {
      chunks.add(
          new Chunk(
              in.readLong(), in.readInt(), in.readInt(), new Hash(in.readLong(), in.readLong())));
    }
    return chunks;
  }
}
