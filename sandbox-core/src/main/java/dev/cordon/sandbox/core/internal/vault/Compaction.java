package dev.cordon.sandbox.core.internal.vault;

import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Set;
import java.util.function.Predicate;

/** Moves what is live out of some packs, so that they can be deleted. */
public final class Compaction {
  private Compaction() {}

  /** Returns the same files, with nothing in those packs. */
  public static Manifest without(Set<Long> poor, Index old, PackWriter packs) {
    IndexWriter next = new IndexWriter(old.manifest, packs, 1L << 50);
    Predicate<Chunk> moves = chunk -> poor.contains(chunk.pack());
    for (Page page : old.manifest.pages()) {
      Collection<Item> items = old.items(page).values();
      List<Chunk> moving = items.stream().flatMap(i -> i.chunks().stream()).filter(moves).toList();
      if (moving.isEmpty() && page.chunks().stream().noneMatch(moves)) {
        next.reuse(page);
        continue;
      }
      next.open(page, items);
      next.forgetOpened();
      ChunkReader reader = old.reader(moving);
      int read = 0;
      for (Item item : items) {
        List<Chunk> chunks = new ArrayList<>();
        for (Chunk chunk : item.chunks()) {
          chunks.add(
              moves.test(chunk)
                  ? packs.add(reader.read(read++), chunk.length(), chunk.hash())
                  : chunk);
        }
        next.add(item.with(item.status(), chunks));
      }
    }
    return next.finish();
  }
}
