package dev.cordon.sandbox.core.internal.vault;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import dev.cordon.sandbox.SyncReport;
import dev.cordon.sandbox.core.internal.channel.ProtocolViolation;
import dev.cordon.sandbox.internal.Text;
import java.io.IOException;
import java.io.InputStream;
import java.security.MessageDigest;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * The next version of a workspace: the old one, merged with what a sandbox says has changed.
 *
 * <p>The sandbox names paths in {@link Item#ORDER}, so the merge holds one page at a time, and
 * reads only the pages that a change falls in. Every path is hostile, and one that is malformed or
 * out of order is a {@link ProtocolViolation}.
 */
public final class Draft {
  private static final int MOST_NAMED = 100;
  private static final String AFTER_ALL = "\uffff";

  private final Index old;
  private final IndexWriter next;
  private final Chunker chunker;
  private final Deque<Page> pages;
  private final Deque<Item> opened = new ArrayDeque<>();
  private final Map<String, String> leftOut = new LinkedHashMap<>();
  private final byte[] buffer = new byte[64 << 10];
  private String position = "";
  private String lastItem = "";
  private @Nullable String replaced;
  private @Nullable String kept;
  private int steps;
  private int changed;

  public Draft(Index old, PackWriter packs, long maxSize) {
    this.old = old;
    next = new IndexWriter(old.manifest, packs, maxSize);
    chunker = new Chunker(packs);
    pages = new ArrayDeque<>(old.manifest.pages());
  }

  /** Returns the file that the old version has there. */
  public Optional<Item> savedFile(String path) {
    return old.find(path).filter(item -> item.type() == Item.Type.FILE);
  }

  /** Drops whatever is at or below this path, unless it is described next. */
  public void replace(String path) {
    moveTo(path);
    replaced = isIn(replaced, path) ? replaced : path;
  }

  /** Keeps what the old version has at or below this path, such as under a mount. */
  public void keep(String path) {
    moveTo(path);
    kept = isIn(kept, path) ? kept : path;
  }

  /** Like {@link #keep}, for what the sandbox could not read. */
  public void leaveOut(String path, String why) {
    keep(path);
    if (leftOut.size() < MOST_NAMED) {
      leftOut.put(Item.shown(path), Text.printable(why.substring(0, Math.min(why.length(), 200))));
    }
  }

  public void folder(String path, int mode) {
    add(take(path, Item.Type.DIRECTORY), Item.folder(path, mode));
  }

  public void link(String path, String target) {
    if (target.isEmpty() || target.length() > 4095 || target.indexOf(0) >= 0) {
      throw new ProtocolViolation("a link that no file system holds");
    }
    add(
        take(path, Item.Type.LINK),
        new Item(path, Item.Type.LINK, new Item.Status(0777, 0, 0), 0, target, List.of()));
  }

  /** Takes a file whose content is that of {@link #savedFile}. */
  public void sameFile(String path, Item.Status status) {
    Item before = take(path, Item.Type.FILE);
    if (before == null || before.type() != Item.Type.FILE) {
      throw new ProtocolViolation("a claim that a new file is unchanged");
    }
    add(before, before.with(status, before.chunks()));
  }

  /** Takes a file of at most that size. */
  public void file(String path, Item.Status status, long most, InputStream content)
      throws IOException {
    Item before = take(path, Item.Type.FILE);
    next.requireRoom(most);
    chunker.begin(before == null ? List.of() : before.chunks());
    MessageDigest digest = Item.newDigest();
    long size = 0;
    for (int count = content.read(buffer); count >= 0; count = content.read(buffer)) {
      size += count;
      if (size > most) {
        throw new ProtocolViolation("more of a file than its size");
      }
      digest.update(buffer, 0, count);
      chunker.write(buffer, 0, count);
    }
    String hash = new String(digest.digest(), ISO_8859_1);
    add(before, new Item(path, Item.Type.FILE, status, size, hash, chunker.end()));
  }

  private void add(@Nullable Item before, Item item) {
    changed += item.equals(before) ? 0 : 1;
    next.add(item);
  }

  /** Moves to the place of an item, and returns the old one that it replaces. */
  private @Nullable Item take(String path, Item.Type type) {
    moveTo(path);
    if (path.equals(lastItem) || (type != Item.Type.DIRECTORY && Item.TOPS.contains(path))) {
      throw new ProtocolViolation("a file in the place of another");
    }
    lastItem = path;
    return !opened.isEmpty() && opened.peek().path().equals(path) ? opened.remove() : null;
  }

  private void moveTo(String path) {
    if (!Item.isPath(path) || Item.ORDER.compare(path, position) < 0) {
      throw new ProtocolViolation("a path that is outside the workspace, or out of order");
    }
    if (++steps > 3 * IndexWriter.MOST_ITEMS) {
      throw new ProtocolViolation("more changes than a workspace can have");
    }
    position = path;
    mergeBefore(path);
  }

  private void mergeBefore(String path) {
    while (true) {
      while (!opened.isEmpty() && Item.ORDER.compare(opened.peek().path(), path) < 0) {
        Item item = opened.remove();
        if (isIn(replaced, item.path()) && !isIn(kept, item.path())) {
          changed++;
        } else {
          next.add(item);
        }
      }
      if (!nextPageBeginsBy(path)) {
        return;
      }
      Page page = pages.remove();
      boolean isPassed = path.equals(AFTER_ALL) || nextPageBeginsBy(path);
      if (isPassed && !isIn(replaced, page.first()) && !next.wouldJoin(page)) {
        next.reuse(page);
      } else {
        opened.addAll(old.items(page).values());
        next.open(page, opened);
      }
    }
  }

  private boolean nextPageBeginsBy(String path) {
    return !pages.isEmpty() && Item.ORDER.compare(pages.peek().first(), path) <= 0;
  }

  private static boolean isIn(@Nullable String folder, String path) {
    return folder != null && Item.isWithin(path, folder);
  }

  /** Ends the merge, and says what it found. */
  public SyncReport report() {
    mergeBefore(AFTER_ALL);
    return SyncReport.of(changed, leftOut);
  }

  /** Stores the rest, after {@link #report}. */
  public Manifest finish() {
    return next.finish();
  }
}
