package dev.cordon.sandbox.core.internal.vault;

import dev.cordon.sandbox.core.internal.BulkInput;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** Reads and checks the chunks of a list, with one request for those that lie side by side. */
final class ChunkReader {
  private static final int WINDOW = 1 << 20;
  private static final int WIDEST_GAP = 64 << 10;

  private final PackFolder folder;
  private final Map<Long, Pack> packs;
  private final List<Chunk> chunks;
  private @Nullable Window window;

  @SuppressWarnings("ArrayRecordComponent")
  private record Window(Pack pack, Gcm cipher, int from, int to, byte[] bytes) {
    boolean holds(Chunk chunk) {
      return chunk.pack() == pack.id()
          && chunk.offset() >= from
          && chunk.offset() + chunk.storedLength() <= to;
    }
  }

  ChunkReader(PackFolder folder, Map<Long, Pack> packs, List<Chunk> chunks) {
    this.folder = folder;
    this.packs = packs;
    this.chunks = chunks;
  }

  byte[] read(int index) {
    Chunk chunk = chunks.get(index);
    if (chunk.isZeros()) {
      return new byte[chunk.length()];
    }
    Window held = window != null && window.holds(chunk) ? window : fetch(index);
    window = held;
    return held.cipher
        .decrypt(
            Gcm.nonce(chunk.offset()),
            Pack.NO_CONTEXT,
            held.bytes,
            chunk.offset() - held.from,
            chunk.storedLength())
        .orElseThrow(() -> folder.damaged(held.pack, "has been changed or cut short"));
  }

  private Window fetch(int index) {
    Pack pack = Objects.requireNonNull(packs.get(chunks.get(index).pack()));
    int from = chunks.get(index).offset();
    int to = from;
    for (Chunk next : chunks.subList(index, chunks.size())) {
      int gap = next.offset() - to;
      if (next.pack() != pack.id() || gap < 0 || gap > WIDEST_GAP || to - from >= WINDOW) {
        break;
      }
      to = next.offset() + next.storedLength();
    }
    return new Window(pack, new Gcm(pack.key()), from, to, folder.read(pack, from, to - from));
  }

  /** Returns the content of a run of the chunks. It gives only bytes that are authentic. */
  InputStream stream(int first, int count) {
    return new BulkInput() {
      private int next = first;
      private ByteBuffer rest = ByteBuffer.allocate(0);

      @Override
      protected int fill(byte[] buffer, int offset, int length) {
        if (!rest.hasRemaining()) {
          if (next == first + count) {
            return -1;
          }
          rest = ByteBuffer.wrap(ChunkReader.this.read(next++));
        }
        int given = Math.min(length, rest.remaining());
        rest.get(buffer, offset, given);
        return given;
      }
    };
  }
}
