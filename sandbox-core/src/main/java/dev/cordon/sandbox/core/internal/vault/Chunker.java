package dev.cordon.sandbox.core.internal.vault;

import dev.cordon.sandbox.core.internal.BulkOutput;
import java.nio.ByteBuffer;
import java.security.MessageDigest;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;

/**
 * Cuts content where its own bytes say so, by a gear hash. So an edit, even one that shifts all
 * that follows, changes only the chunks around it.
 */
final class Chunker extends BulkOutput {
  private static final int SHORTEST = 64 << 10;
  private static final int LONGEST = 256 << 10;
  private static final long[] GEAR = new Random(1).longs(256).toArray();
  private static final byte[] ZEROS = new byte[LONGEST];

  private final PackWriter packs;
  private final MessageDigest sha256 = Item.newDigest();
  private final byte[] buffer = new byte[LONGEST];
  private Map<Chunk.Hash, Chunk> known = Map.of();
  private List<Chunk> chunks = new ArrayList<>();
  private int filled;

  Chunker(PackWriter packs) {
    this.packs = packs;
  }

  /** Starts new content, which may repeat these stored chunks. */
  void begin(List<Chunk> stored) {
    known = new HashMap<>();
    stored.forEach(chunk -> known.put(chunk.hash(), chunk));
    chunks = new ArrayList<>();
    filled = 0;
  }

  @Override
  protected void put(byte[] data, int offset, int length) {
    for (int done = 0; done < length; ) {
      int count = Math.min(length - done, LONGEST - filled);
      System.arraycopy(data, offset + done, buffer, filled, count);
      filled += count;
      done += count;
      if (filled == LONGEST) {
        cut();
      }
    }
  }

  List<Chunk> end() {
    while (filled > 0) {
      cut();
    }
    return chunks;
  }

  private void cut() {
    int length = boundary();
    if (Arrays.equals(buffer, 0, length, ZEROS, 0, length)) {
      chunks.add(Chunk.zeros(length));
    } else {
      sha256.update(buffer, 0, length);
      ByteBuffer digest = ByteBuffer.wrap(sha256.digest());
      Chunk.Hash hash = new Chunk.Hash(digest.getLong(), digest.getLong());
      Chunk stored = known.get(hash);
      chunks.add(
          stored != null && stored.length() == length ? stored : packs.add(buffer, length, hash));
    }
    filled -= length;
    System.arraycopy(buffer, length, buffer, 0, filled);
  }

  private int boundary() {
    long hash = 0;
    for (int at = SHORTEST; at < filled; at++) {
      hash = (hash << 1) + GEAR[buffer[at] & 0xff];
      if (hash >>> 48 == 0) {
        return at + 1;
      }
    }
    return filled;
  }
}
