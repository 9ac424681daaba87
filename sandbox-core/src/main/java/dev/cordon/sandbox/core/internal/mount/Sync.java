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
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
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
  private static final String ESCAPES = "It would make a link lead out of the folder";

  // Sessions of this JVM that share a folder must not change it between each other's checks.
  private static final Object ONE_AT_A_TIME = new Object();

  /** The paths whose changes did not come back, and why. */
  final Map<Path, String> leftOut = new TreeMap<>();

  int changed;

  private final Mirror mirror;
  private final HostFolder host;
  private final String session;
  private final NavigableMap<Path, Entry> wanted = new TreeMap<>();
  private final Map<Path, Path> drafts = new HashMap<>();
  private final Map<Path, String> stamps = new HashMap<>();
  private @Nullable Path staging;

  Sync(Mirror mirror, String session) {
    this.mirror = mirror;
    this.host = mirror.host;
    this.session = session;
  }

  /** Throws if it could not begin to change the folder. */
  void run(MirrorLine line, long room) throws IOException {
    compare(line.survey(room), room);
    try {
      fetch(line);
      line.close();
      synchronized (ONE_AT_A_TIME) {
        apply();
      }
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
    long freed = 0;
    long added = 0;
    for (Map.Entry<Path, Entry> change : wanted.entrySet()) {
      freed += agreed(change.getKey()).size();
      freed += change.getValue().isFile() ? mirror.kept.getOrDefault(change.getKey(), 0L) : 0;
      added = Math.min(added + change.getValue().size(), room + 1);
    }
    if (added > room || mirror.size() - freed + added > room) {
      throw new IOException("Its files add up to more than the disk limit");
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
    List.copyOf(wanted.keySet()).forEach(path -> attempt(path, this::check));
    Map<Path, Optional<Path>> linkChanges = new HashMap<>();
    wanted.forEach(
        (path, entry) -> {
          if (entry.kind() == Entry.Kind.LINK) {
            linkChanges.put(path, Optional.of(entry.target()));
          } else if (agreed(path).kind() == Entry.Kind.LINK) {
            linkChanges.put(path, Optional.empty());
          }
        });
    Map<Path, Path> links = linkChanges.isEmpty() ? Map.of() : host.links();
    Links.refused(links, linkChanges).forEach(path -> leaveOut(path, ESCAPES));

    List.copyOf(wanted.descendingKeySet()).forEach(path -> attempt(path, this::remove));
    List.copyOf(wanted.keySet()).forEach(path -> attempt(path, this::create));

    // The model took every change for made. If one failed, what rested on it may now lead out.
    linkChanges.keySet().removeIf(path -> ESCAPES.equals(leftOut.get(path)));
    if (linkChanges.keySet().stream().anyMatch(leftOut::containsKey)) {
      Set<Path> tolerated = new HashSet<>(Links.escaping(links));
      tolerated.removeIf(path -> linkChanges.containsKey(path) && !leftOut.containsKey(path));
      if (!tolerated.containsAll(Links.escaping(host.links()))) {
        withdraw(linkChanges.keySet());
      }
    }
  }

  private void withdraw(Set<Path> links) throws IOException {
    for (Path path : links) {
      if (!leftOut.containsKey(path) && agreed(path).kind() == Entry.Kind.LINK) {
        Files.delete(host.at(path));
        mirror.agreed.remove(path);
        leftOut.put(path, ESCAPES);
        changed--;
      }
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
    boolean links = one.kind() == Entry.Kind.LINK && other.kind() == Entry.Kind.LINK;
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

  private void agree(Path path, Entry entry) {
    wanted.remove(path);
    mirror.agreed.compute(path, (key, old) -> entry.equals(Entry.NOTHING) ? null : entry);
  }

  /** Leaves the host's version in place, and the sandbox's where it can be found. */
  private void leaveOut(Path path, String why) {
    Entry entry = wanted.remove(path);
    Path draft = drafts.get(path);
    leftOut.put(path, why);
    if (entry != null && entry.isFile() && draft != null) {
      try {
        Path kept = host.keep(draft, session, path, entry);
        mirror.kept.put(path, entry.size());
        leftOut.put(path, why + ". The sandbox's version is " + Text.quote(RawPaths.text(kept)));
      } catch (IOException e) {
        leftOut.put(path, why + ". The sandbox's version could not be kept either");
      }
    }
  }
}
