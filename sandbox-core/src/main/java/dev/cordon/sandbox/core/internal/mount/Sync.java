package dev.cordon.sandbox.core.internal.mount;

import dev.cordon.sandbox.core.internal.RawPaths;
import dev.cordon.sandbox.internal.Text;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.DirectoryNotEmptyException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Objects;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.locks.ReentrantLock;
import org.jspecify.annotations.Nullable;

/**
 * Brings one mount's changes back.
 *
 * <p>All new content is fetched into drafts first, and the folder is changed only once the guest is
 * no longer needed. So a sandbox that dies halfway leaves the folder as it was, and not a
 * repository with its loose objects deleted and its new pack missing. A path is changed only if the
 * host still has what the two last agreed on.
 */
final class Sync {
  private static final String CONFLICT = "It changed on this machine meanwhile";
  private static final String NO_ROOM = "It would take the folder over the disk limit";

  // Each step looks at all the folders above its path.
  private static final int DEEPEST = 100;

  // Sessions of this JVM that share a folder must not change a path between another's last look and
  // its change. It is fair, and is held for one path and never while content is read.
  private static final ReentrantLock ONE_AT_A_TIME = new ReentrantLock(true);

  /** The paths whose changes did not come back, and why. */
  final Map<Path, String> leftOut = new TreeMap<>();

  int changed;

  private final Mirror mirror;
  private final HostFolder host;
  private final String session;
  private final NavigableMap<Path, Entry> wanted = new TreeMap<>();
  private final Map<Path, Path> drafts = new HashMap<>();
  private final Map<Path, String> stamps = new HashMap<>();
  private final Map<Path, Entry> displaced = new TreeMap<>();
  private @Nullable Path staging;

  /** What the folder may still grow by. Only a change that has been made adds to it. */
  private long spare;

  Sync(Mirror mirror, String session) {
    this.mirror = mirror;
    this.host = mirror.host;
    this.session = session;
  }

  /** Throws if it could not begin to change the folder. */
  void run(MirrorLine line, long room) throws IOException {
    long most = room + mirror.prepaid;
    compare(line.survey(room), most);
    try {
      fetch(line);
      line.close();
      spare = most - mirror.agreedCost() - mirror.keptCost();
      apply();
    } finally {
      if (staging != null) {
        RawPaths.delete(staging);
      }
    }
  }

  private void compare(Survey guest, long room) throws IOException {
    leftOut.putAll(guest.unknown);
    guest.entries.forEach(
        (path, entry) -> {
          if (!entry.equals(agreed(path))) {
            wanted.put(path, entry);
          }
        });
    for (Path path : mirror.agreed.keySet()) {
      if (!guest.entries.containsKey(path) && !guest.isUnknown(path)) {
        wanted.put(path, Entry.NOTHING);
      }
    }
    for (Path path : List.copyOf(wanted.keySet())) {
      if (path.getNameCount() > DEEPEST) {
        leaveOut(path, "It is more than " + DEEPEST + " folders deep");
      }
    }
    // This bounds the drafts. It takes every change for made, so each is charged again when it is.
    long freed = 0;
    long added = 0;
    for (Map.Entry<Path, Entry> change : wanted.entrySet()) {
      freed += agreed(change.getKey()).cost();
      added = Math.min(added + change.getValue().cost(), room + 1);
    }
    if (mirror.agreedCost() - freed + added > room) {
      throw new IOException("Its files add up to more than the disk limit, at 4 KiB or more each");
    }
    long weight = 0;
    for (Set<Path> paths : List.of(mirror.agreed.keySet(), mirror.kept.keySet())) {
      for (Path path : paths) {
        weight = wanted.containsKey(path) ? weight : Survey.weigh(weight, path.toString().length());
      }
    }
  }

  private Entry agreed(Path path) {
    return mirror.agreed.getOrDefault(path, Entry.NOTHING);
  }

  private void fetch(MirrorLine line) throws IOException {
    for (Map.Entry<Path, Entry> change : wanted.entrySet()) {
      if (!change.getValue().isFile()) {
        continue;
      }
      Path draft = newDraft(change.getKey());
      boolean whole;
      try (OutputStream out = Files.newOutputStream(draft, StandardOpenOption.CREATE_NEW)) {
        whole = line.fetch(change.getKey(), change.getValue(), out);
      } catch (MirrorLine.Refusal e) {
        whole = false;
      }
      if (!whole) {
        leftOut.put(change.getKey(), "The workload changed it while it was being read");
      }
    }
    leftOut.keySet().forEach(wanted::remove);
  }

  private Path newDraft(Path path) throws IOException {
    if (staging == null) {
      staging = host.newStaging();
    }
    Path draft = staging.resolve(Integer.toString(drafts.size()));
    drafts.put(path, draft);
    return draft;
  }

  private void apply() throws IOException {
    host.requireUnmoved();
    List.copyOf(wanted.keySet()).forEach(path -> attempt(path, this::check));
    checkLinks();
    List.copyOf(wanted.descendingKeySet()).forEach(path -> inTurn(path, this::remove));
    // What shrinks goes first, to make room for what grows.
    for (Path path : List.copyOf(wanted.keySet())) {
      if (Objects.requireNonNull(wanted.get(path)).cost() < agreed(path).cost()) {
        inTurn(path, this::create);
      }
    }
    List.copyOf(wanted.keySet()).forEach(path -> inTurn(path, this::create));
    displaced.forEach(this::keep);
  }

  private void checkLinks() throws IOException {
    Map<Path, Entry> changes = new TreeMap<>(wanted);
    changes
        .entrySet()
        .removeIf(each -> !each.getValue().isLink() && !agreed(each.getKey()).isLink());
    if (changes.isEmpty()) {
      return;
    }
    Links links = new Links(host.links());
    changes.forEach(
        (path, entry) ->
            (entry.isLink()
                    ? links.againstMaking(path, entry.target())
                    : links.againstRemoving(path))
                .ifPresent(why -> leaveOut(path, why)));
  }

  private void inTurn(Path path, Step step) {
    ONE_AT_A_TIME.lock();
    try {
      attempt(path, step);
    } finally {
      ONE_AT_A_TIME.unlock();
    }
  }

  private interface Step {
    void take(Path path, Entry entry) throws IOException;
  }

  private void attempt(Path path, Step step) {
    try {
      step.take(path, Objects.requireNonNull(wanted.get(path)));
    } catch (DirectoryNotEmptyException e) {
      leaveOut(path, "It holds files that the sandbox did not delete");
    } catch (IOException e) {
      leaveOut(path, Text.quote(e.toString()));
    }
  }

  private void check(Path path, Entry entry) throws IOException {
    stamps.put(path, host.stamp(path));
    Entry found = host.look(path);
    // Java cannot write a link's trailing slash, so such a link differs from its own copy.
    if (isSame(found, entry)) {
      agree(path, entry);
    } else if (!isSame(found, agreed(path))) {
      leaveOut(path, CONFLICT);
    }
  }

  private static boolean isSame(Entry one, Entry other) {
    boolean links = one.isLink() && other.isLink();
    return links ? one.target().equals(other.target()) : one.equals(other);
  }

  /** Removes what is to go, and what no rename could replace. */
  private void remove(Path path, Entry entry) throws IOException {
    Entry old = agreed(path);
    boolean gone = entry.equals(Entry.NOTHING);
    if (old.equals(Entry.NOTHING)
        || !(gone || old.equals(Entry.FOLDER) || entry.equals(Entry.FOLDER))) {
      return;
    }
    if (!host.stamp(path).equals(stamps.get(path))) {
      leaveOut(path, CONFLICT);
      return;
    }
    Files.delete(host.at(path));
    mirror.agreed.remove(path);
    spare += old.cost();
    stamps.put(path, "");
    if (gone) {
      wanted.remove(path);
      changed++;
    }
  }

  private void create(Path path, Entry entry) throws IOException {
    if (!host.isReachable(path)) {
      leaveOut(path, "Its folder is not one on this machine");
      return;
    }
    if (!host.stamp(path).equals(stamps.get(path))) {
      leaveOut(path, CONFLICT);
      return;
    }
    if (!fits(entry.cost() - agreed(path).cost())) {
      wanted.remove(path);
      leftOut.put(path, NO_ROOM);
      return;
    }
    if (entry.equals(Entry.FOLDER)) {
      host.createFolder(path);
    } else if (entry.isFile()) {
      host.place(Objects.requireNonNull(drafts.get(path)), path, entry);
    } else {
      host.place(Files.createSymbolicLink(newDraft(path), entry.target()), path, entry);
    }
    agree(path, entry);
    changed++;
  }

  private boolean fits(long growth) {
    return growth <= Math.max(0, spare);
  }

  private void agree(Path path, Entry entry) {
    spare -= entry.cost() - agreed(path).cost();
    wanted.remove(path);
    mirror.agreed.compute(path, (key, old) -> entry.equals(Entry.NOTHING) ? null : entry);
  }

  /** Leaves the host's version in place, and the sandbox's where it can be found. */
  private void leaveOut(Path path, String why) {
    Entry entry = wanted.remove(path);
    leftOut.put(path, why);
    if (entry != null && entry.isFile() && drafts.containsKey(path)) {
      displaced.put(path, entry);
    }
  }

  private void keep(Path path, Entry entry) {
    Path kept = Path.of(HostFolder.CONFLICTS, session).resolve(path);
    Map<Path, Long> costs = new HashMap<>(Map.of(kept, entry.cost()));
    for (Path folder = kept.getParent(); folder != null; folder = folder.getParent()) {
      costs.put(folder, Entry.FOLDER.cost());
    }
    // No credit for a smaller copy, since the larger one stays if this fails.
    costs.replaceAll((each, cost) -> Math.max(0, cost - mirror.kept.getOrDefault(each, 0L)));
    long growth = costs.values().stream().mapToLong(Long::longValue).sum();
    String outcome = "does not fit in the disk limit beside it";
    if (fits(growth)) {
      spare -= growth;
      costs.forEach((each, cost) -> mirror.kept.merge(each, cost, Long::sum));
      ONE_AT_A_TIME.lock();
      try {
        host.keep(Objects.requireNonNull(drafts.get(path)), kept, entry);
        outcome = "is " + Text.quote(RawPaths.text(kept));
      } catch (IOException e) {
        outcome = "could not be kept either";
      } finally {
        ONE_AT_A_TIME.unlock();
      }
    }
    leftOut.put(path, leftOut.get(path) + ". The sandbox's version " + outcome);
  }
}
