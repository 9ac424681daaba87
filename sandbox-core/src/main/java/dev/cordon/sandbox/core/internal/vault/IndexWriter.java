package dev.cordon.sandbox.core.internal.vault;

import dev.cordon.sandbox.internal.Text;
import java.io.DataOutputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** Takes items and unchanged pages in order, within a workspace's limits, and makes a manifest. */
final class IndexWriter {
  static final int MOST_ITEMS = 1_000_000;

  private static final int PAGE = 32 << 10;
  private static final long HEAVIEST_INDEX = 256 << 20;
  // The manifest holds each page's first path, and stays on the heap.
  private static final int MOST_OF_FIRST_PATHS = 2 << 20;

  private final Manifest old;
  private final PackWriter packs;
  private final long maxSize;
  private final Chunker chunker;
  private final Map<Long, Long> live;
  private final List<Page> pages = new ArrayList<>();
  private final List<Item> waiting = new ArrayList<>();
  private int waitingWeight;
  private List<Chunk> lastOpened = List.of();
  private long items;
  private long weight;
  private long size;
  private long firstPaths;

  IndexWriter(Manifest old, PackWriter packs, long maxSize) {
    this.old = old;
    this.packs = packs;
    this.maxSize = maxSize;
    chunker = new Chunker(packs);
    live = new HashMap<>(old.live());
  }

  /** Says whether a page should be opened only to join the few items that wait before it. */
  boolean wouldJoin(Page page) {
    return !waiting.isEmpty() && waitingWeight < PAGE / 4 && !isAlone(page);
  }

  private static boolean isAlone(Page page) {
    return page.items() == 1 && page.weight() >= PAGE;
  }

  void reuse(Page page) {
    writePage(waiting.size());
    count(page.items(), page.weight(), page.size());
    add(page);
  }

  /** Takes a page of the old version apart. What is to stay of it must be added again. */
  void open(Page page, Collection<Item> held) {
    refer(page.chunks(), -1);
    held.forEach(item -> refer(item.chunks(), -1));
    lastOpened = page.chunks();
  }

  void forgetOpened() {
    lastOpened = List.of();
  }

  void add(Item item) {
    count(1, item.weight(), item.size());
    refer(item.chunks(), 1);
    // The long list of a large file's chunks is not stored again for a change to its neighbour.
    boolean alone = item.weight() >= PAGE;
    writePage(alone ? waiting.size() : 0);
    waiting.add(item);
    waitingWeight += item.weight();
    writePage(alone ? 1 : waitingWeight < 2 * PAGE ? 0 : waiting.size() / 2);
  }

  private void add(Page page) {
    pages.add(page);
    firstPaths += page.first().length();
    if (firstPaths > MOST_OF_FIRST_PATHS) {
      throw packs.folder.tooLarge("it has too many long paths");
    }
  }

  void requireRoom(long bytes) {
    if (bytes > maxSize - size) {
      throw packs.folder.tooLarge(
          "its files add up to more than its maxSize, " + Text.size(maxSize));
    }
  }

  private void count(int more, int moreWeight, long bytes) {
    requireRoom(bytes);
    size += bytes;
    items += more;
    weight += moreWeight;
    if (items > MOST_ITEMS) {
      throw packs.folder.tooLarge("it has more than 1,000,000 files and folders");
    }
    if (weight > Math.min(maxSize, HEAVIEST_INDEX) + size / 1000) {
      throw packs.folder.tooLarge(
          "the list of its files takes more than " + Text.size(Math.min(maxSize, HEAVIEST_INDEX)));
    }
  }

  private void refer(List<Chunk> chunks, int sign) {
    chunks.forEach(
        chunk -> live.merge(chunk.pack(), (long) sign * chunk.storedLength(), Long::sum));
  }

  private void writePage(int count) {
    if (count == 0) {
      return;
    }
    List<Item> run = waiting.subList(0, count);
    chunker.begin(lastOpened);
    try (DataOutputStream out = new DataOutputStream(chunker)) {
      for (Item item : run) {
        item.write(out);
      }
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    Page page =
        new Page(
            run.get(0).path(),
            count,
            run.stream().mapToInt(Item::weight).sum(),
            run.stream().mapToLong(Item::size).sum(),
            chunker.end());
    refer(page.chunks(), 1);
    add(page);
    waitingWeight -= page.weight();
    run.clear();
  }

  Manifest finish() {
    writePage(waiting.size());
    packs.flush();
    Map<Long, Pack> all = new HashMap<>(old.packs());
    packs.written().forEach(pack -> all.put(pack.id(), pack));
    live.values().removeIf(bytes -> bytes == 0);
    all.keySet().retainAll(live.keySet());
    live.keySet().retainAll(all.keySet());
    return new Manifest(pages, all, live, null);
  }
}
