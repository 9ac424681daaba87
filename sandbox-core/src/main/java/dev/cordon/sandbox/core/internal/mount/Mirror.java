package dev.cordon.sandbox.core.internal.mount;

import dev.cordon.sandbox.Mount;
import dev.cordon.sandbox.core.internal.RawPaths;
import dev.cordon.sandbox.core.internal.channel.Message;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.BasicFileAttributes;
import java.util.HashMap;
import java.util.Map;

/** One writable mount, and what the host and the guest last agreed that it holds. */
final class Mirror {
  final Mount mount;
  final int index;
  final HostFolder host;
  final Map<Path, Entry> agreed = new HashMap<>();

  /** The cost of each copy and folder that conflicts have left on the host. */
  final Map<Path, Long> kept = new HashMap<>();

  /** What the entries that were copied in cost beyond their bytes. The host had paid that. */
  long prepaid;

  private long weight;
  private long copied;

  Mirror(Mount mount, int index) throws IOException {
    this.mount = mount;
    this.index = index;
    host = new HostFolder(mount.source());
  }

  /** Returns the bytes that this mount holds against the disk limit. */
  long size() {
    return Math.max(0, agreedCost() + keptCost() - prepaid);
  }

  long agreedCost() {
    return agreed.values().stream().mapToLong(Entry::cost).sum();
  }

  long keptCost() {
    return kept.values().stream().mapToLong(Long::longValue).sum();
  }

  /** Copies the folder in, and says whether it fitted. */
  boolean fill(MirrorLine line, long room) throws IOException {
    host.walk(
        (path, attributes) -> {
          weight = Survey.weigh(weight, RawPaths.bytes(path).length + 50);
          copied += attributes.isRegularFile() ? attributes.size() : 0;
        });
    if (copied > room) {
      return false;
    }
    line.beginFill();
    host.walk((path, attributes) -> send(line, path, attributes));
    prepaid =
        agreedCost() - agreed.values().stream().filter(Entry::isFile).mapToLong(Entry::size).sum();
    try {
      line.endFill();
      return true;
    } catch (MirrorLine.Refusal refusal) {
      if (refusal.diskFull) {
        return false;
      }
      throw refusal;
    }
  }

  private void send(MirrorLine line, Path path, BasicFileAttributes attributes) throws IOException {
    byte[] name = RawPaths.bytes(path);
    Path file = host.at(path);
    if (attributes.isDirectory()) {
      line.send(Message.of("folder").with("name", name));
      agreed.put(path, Entry.FOLDER);
    } else if (attributes.isSymbolicLink()) {
      byte[] target = RawPaths.bytes(Files.readSymbolicLink(file));
      line.send(Message.of("link").with("name", name).with("to", target));
      agreed.put(path, Entry.link(target));
    } else if (attributes.isRegularFile()) {
      Message head =
          Message.of("file")
              .with("name", name)
              .with("modified", attributes.lastModifiedTime().toMillis());
      line.send(Entry.isExecutable(file) ? head.with("executable", 1) : head);
      try (OutputStream content = line.content()) {
        agreed.put(path, Entry.read(file, content));
      }
    }
  }
}
