package dev.cordon.sandbox.core.internal.vault;

import dev.cordon.sandbox.SandboxException;
import dev.cordon.sandbox.SandboxException.Code;
import java.io.DataInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.util.ArrayDeque;
import java.util.Collection;
import java.util.Deque;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Optional;
import java.util.TreeMap;

/** Reads the items of one version, a page at a time. */
public final class Index {
  /** Is shown items in order. It need not read their content. */
  public interface Visitor {
    void visit(Item item, InputStream content) throws IOException;

    /** Hears that the items from this path on, for one page, cannot be read. */
    default void damaged(String from, SandboxException damage) {
      throw damage;
    }
  }

  // An honest sandbox names nearly every folder. Those that it only implies count toward no limit.
  private static final int MOST_IMPLIED = 10_000;

  final Manifest manifest;
  private final PackFolder folder;
  private final NavigableMap<String, Page> pages = new TreeMap<>(Item.ORDER);
  private Map<String, Item> lastRead = Map.of();
  private int implied;

  public Index(PackFolder folder, Manifest manifest) {
    this.folder = folder;
    this.manifest = manifest;
    manifest.pages().forEach(page -> pages.put(page.first(), page));
  }

  ChunkReader reader(List<Chunk> chunks) {
    return new ChunkReader(folder, manifest.packs(), chunks);
  }

  ChunkReader content(Collection<Item> items) {
    return reader(items.stream().flatMap(item -> item.chunks().stream()).toList());
  }

  Map<String, Item> items(Page page) {
    if (!lastRead.containsKey(page.first())) {
      Map<String, Item> items = new LinkedHashMap<>();
      try (DataInputStream in =
          new DataInputStream(reader(page.chunks()).stream(0, page.chunks().size()))) {
        while (items.size() < page.items()) {
          Item item = Item.read(in);
          items.put(item.path(), item);
        }
      } catch (IOException e) {
        throw new UncheckedIOException(e);
      }
      lastRead = items;
    }
    return lastRead;
  }

  /** Is fast for paths that are asked for in order. */
  public Optional<Item> find(String path) {
    return Optional.ofNullable(pages.floorEntry(path)).map(at -> items(at.getValue()).get(path));
  }

  /**
   * Shows the items as a tree, whatever a sandbox claimed: each after the folder that holds it, and
   * none below a file or a link.
   */
  public void walk(Visitor visitor) throws IOException {
    Deque<Item> above = new ArrayDeque<>();
    implied = 0;
    for (Page page : manifest.pages()) {
      Collection<Item> items;
      try {
        items = items(page).values();
      } catch (SandboxException e) {
        if (e.code() != Code.BAD_WORKSPACE) {
          throw e;
        }
        visitor.damaged(page.first(), e);
        continue;
      }
      ChunkReader reader = content(items);
      int first = 0;
      for (Item item : items) {
        if (enter(item, above, visitor)) {
          visitor.visit(item, reader.stream(first, item.chunks().size()));
        }
        first += item.chunks().size();
      }
    }
  }

  private boolean enter(Item item, Deque<Item> above, Visitor visitor) throws IOException {
    String path = item.path();
    while (!above.isEmpty() && !Item.isWithin(path, above.peek().path())) {
      above.pop();
    }
    if (!above.isEmpty() && above.peek().type() != Item.Type.DIRECTORY) {
      return false;
    }
    int known = above.isEmpty() ? 0 : above.peek().path().length() + 1;
    for (int end = path.indexOf('/', known); end >= 0; end = path.indexOf('/', end + 1)) {
      if (Item.isPath(path.substring(0, end))) {
        if (++implied > MOST_IMPLIED) {
          throw folder.malformed(
              "its sandbox named too many files in folders that it did not name");
        }
        above.push(Item.folder(path.substring(0, end), 0755));
        visitor.visit(above.element(), InputStream.nullInputStream());
      }
    }
    above.push(item);
    return true;
  }
}
