package dev.cordon.sandbox.core.internal.vault;

import dev.cordon.sandbox.SandboxFiles;
import dev.cordon.sandbox.core.internal.BulkOutput;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.zip.Deflater;
import java.util.zip.DeflaterOutputStream;
import java.util.zip.InflaterInputStream;

/**
 * A snapshot of the whole sandbox, compressed, in packs of its own.
 *
 * @param fit a hash of all that a sandbox must have in common with the saved one
 */
public record Memory(String fit, List<Pack> packs, List<Chunk> chunks) {
  /** Stores what a sandbox writes, with a writer that holds nothing else. */
  public static Memory store(String fit, SandboxFiles.Content snapshot, PackWriter packs, long most)
      throws IOException {
    Chunker chunker = new Chunker(packs);
    OutputStream capped =
        new BulkOutput() {
          private long size;

          @Override
          protected void put(byte[] data, int offset, int length) throws IOException {
            size += length;
            if (size > most) {
              throw new IOException("The memory would take the workspace past its maxSize");
            }
            chunker.write(data, offset, length);
          }
        };
    Deflater fast = new Deflater(Deflater.BEST_SPEED);
    try (OutputStream out = new DeflaterOutputStream(capped, fast, 64 << 10)) {
      snapshot.writeTo(out);
    } finally {
      fast.end();
    }
    List<Chunk> chunks = chunker.end();
    packs.flush();
    return new Memory(fit, List.copyOf(packs.written()), chunks);
  }

  public InputStream open(PackFolder folder) {
    Map<Long, Pack> byId = packs.stream().collect(Collectors.toMap(Pack::id, pack -> pack));
    return new InflaterInputStream(new ChunkReader(folder, byId, chunks).stream(0, chunks.size()));
  }

  void write(DataOutputStream out) throws IOException {
    out.writeUTF(fit);
    out.writeInt(packs.size());
    for (Pack pack : packs) {
      out.write(pack.encode());
    }
    Chunk.write(chunks, out);
  }

  static Memory read(DataInputStream in) throws IOException {
    String fit = in.readUTF();
    List<Pack> packs = new ArrayList<>();
    for (int left = in.readInt(); left > 0; left--) {
      packs.add(Pack.read(in));
    }
    return new Memory(fit, packs, Chunk.read(in));
  }
}
