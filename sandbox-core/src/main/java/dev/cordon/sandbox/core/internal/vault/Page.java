package dev.cordon.sandbox.core.internal.vault;

import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.util.List;

/**
 * A run of the index, from its first path up to the next page's.
 *
 * @param weight and {@code size}, the sums over its items
 */
record Page(String first, int items, int weight, long size, List<Chunk> chunks) {
  void write(DataOutputStream out) throws IOException {
    out.writeUTF(first);
    out.writeInt(items);
    out.writeInt(weight);
    out.writeLong(size);
    Chunk.write(chunks, out);
  }

  static Page read(DataInputStream in) throws IOException {
    return new Page(in.readUTF(), in.readInt(), in.readInt(), in.readLong(), Chunk.read(in));
  }
}
