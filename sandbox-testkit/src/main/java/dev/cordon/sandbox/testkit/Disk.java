package dev.cordon.sandbox.testkit;

import static dev.cordon.sandbox.internal.GuestPath.parent;
import static java.nio.charset.StandardCharsets.UTF_8;

import dev.cordon.sandbox.FileInfo;
import dev.cordon.sandbox.Limit;
import dev.cordon.sandbox.Limits;
import dev.cordon.sandbox.Mount;
import dev.cordon.sandbox.SandboxException.Code;
import dev.cordon.sandbox.core.internal.time.ManualScheduler;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.time.Instant;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Optional;
import java.util.TreeMap;
import java.util.stream.Stream;

/**
 * A sandbox's file system, as a map from absolute paths. It follows Linux whatever the host is, and
 * its faults are in Linux's words. Content is never changed in place, so it can be handed out.
 */
final class Disk {
  /** A failed system call. */
  static final class Fault extends RuntimeException {
    private static final long serialVersionUID = 1L;

    final Code code;

    Fault(Code code, String why) {
      super(why);
      this.code = code;
    }
  }

  /** A link's content is its target. */
  private static final class Node {
    final FileInfo.Type type;
    final byte[] content;
    final int mode;
    final Instant modified;
    long version;

    Node(FileInfo.Type type, byte[] content, int mode, Instant modified) {
      this.type = type;
      this.content = content;
      this.mode = mode;
      this.modified = modified;
    }

    FileInfo describe(String path) {
      return FileInfo.of(path, type, content.length, mode, modified);
    }
  }

  private static final List<String> WRITABLE =
      List.of("/workspace", "/home/sandbox", "/tmp", "/var/tmp", "/dev/shm");
  private static final List<String> READ_ONLY =
      List.of("/", "/dev", "/etc", "/home", "/usr", "/var");
  private static final String NOISY = "(?s).*/(\\.[^/]*|node_modules|__pycache__|site-packages)/.*";
  private static final String MISSING = "No such file or directory";
  private static final int MOST_LINKS = 40;
  private static final int LONGEST_NAME = 255;
  private static final int MOST_CHANGES = 1000;

  private final Limits limits;
  private final ManualScheduler time;
  private final NavigableMap<String, Node> nodes = new TreeMap<>();

  /** Whether what lies below each of these is writable. The deepest decides. */
  private final NavigableMap<String, Boolean> roots = new TreeMap<>();

  private long used;
  private long version;

  Disk(Limits limits, boolean asRoot, ManualScheduler time) {
    this.limits = limits;
    this.time = time;
    Stream.concat(READ_ONLY.stream(), WRITABLE.stream()).forEach(path -> nodes.put(path, folder()));
    // The root's own path is empty here, since a slash is added to each.
    (asRoot ? List.of("") : WRITABLE).forEach(path -> roots.put(path, true));
  }

  /**
   * Makes the mount's place an empty folder, and fills it. That does not count against the limit.
   */
  void mount(Mount mount, Runnable fill) {
    long before = used;
    used = Long.MIN_VALUE / 2;
    for (String at = mount.target(); !isFolder(at); at = parent(at)) {
      nodes.put(at, folder());
    }
    below(mount.target()).clear();
    roots.put(mount.target(), true);
    fill.run();
    roots.put(mount.target(), mount.isWritable());
    used = before;
  }

  void writeTo(DataOutputStream out) throws IOException {
    out.writeLong(used);
    out.writeInt(nodes.size());
    for (Map.Entry<String, Node> entry : nodes.entrySet()) {
      Node node = entry.getValue();
      out.writeUTF(entry.getKey());
      out.writeUTF(node.type.name());
      out.writeInt(node.content.length);
      out.write(node.content);
      out.writeInt(node.mode);
      out.writeUTF(node.modified.toString());
    }
  }

  void readFrom(DataInputStream in) throws IOException {
    used = in.readLong();
    for (int left = in.readInt(); left > 0; left--) {
      nodes.put(
          in.readUTF(),
          new Node(
              FileInfo.Type.valueOf(in.readUTF()),
              in.readNBytes(in.readInt()),
              in.readInt(),
              Instant.parse(in.readUTF())));
    }
  }

  String readLink(String path) {
    return new String(node(resolve(path, false)).content, UTF_8);
  }

  String realPath(String path) {
    try {
      return resolve(path, true);
    } catch (Fault fault) {
      if (fault.code != Code.NOT_FOUND) {
        throw fault;
      }
      String folder = realPath(parent(path));
      String name = path.substring(path.lastIndexOf('/') + 1);
      return name.equals("..") ? parent(folder) : child(folder, name);
    }
  }

  void setMode(String path, int mode) {
    String real = prepare(path);
    Node old = node(real);
    Node changed = new Node(old.type, old.content, mode, old.modified);
    changed.version = ++version;
    nodes.put(real, changed);
  }

  byte[] read(String path) {
    return regular(node(resolve(path, true))).content;
  }

  FileInfo stat(String path) {
    return node(resolve(path, false)).describe(path);
  }

  List<FileInfo> list(String path) {
    String folder = requireFolder(path);
    int start = child(folder, "").length();
    return below(folder).entrySet().stream()
        .filter(entry -> entry.getKey().indexOf('/', start) < 0)
        .map(entry -> entry.getValue().describe(child(path, entry.getKey().substring(start))))
        .toList();
  }

  /** Returns where the folder really is. */
  String requireFolder(String path) {
    String real = resolve(path, true);
    if (node(real).type != FileInfo.Type.FOLDER) {
      throw notAFolder();
    }
    return real;
  }

  /** Checks that a file can be written and makes its folders. Returns where it really is. */
  String prepare(String path) {
    String real = place(path);
    Node old = nodes.get(real);
    if (old != null) {
      regular(old);
    }
    requireWritable(real);
    return real;
  }

  void write(String path, byte[] content, boolean executable) {
    String real = prepare(path);
    Node old = nodes.get(real);
    // The old content keeps its room until the new has replaced it.
    reserve(content.length);
    int mode = (old == null ? 0644 : old.mode) | (executable ? 0111 : 0);
    put(real, new Node(FileInfo.Type.FILE, content, mode, time.instant()));
  }

  void setStatus(String path, int mode, Instant modified) {
    Node node = node(path);
    nodes.put(path, new Node(node.type, node.content, mode, modified));
  }

  void reserve(long bytes) {
    if (used + bytes > limits.disk()) {
      throw new Fault(
          Code.LIMIT_EXCEEDED,
          "No space left on device ("
              + limits.describe(Limit.DISK)
              + "). Delete files, or raise the limit");
    }
    used += bytes;
  }

  void free(long bytes) {
    used -= bytes;
  }

  void createFolder(String path) {
    String real = place(path);
    Node old = nodes.get(real);
    if (old == null) {
      requireWritable(real);
      put(real, folder());
    } else if (old.type != FileInfo.Type.FOLDER) {
      throw new Fault(Code.IO_FAILED, "File exists");
    }
  }

  void createLink(String path, String target) {
    String real = resolve(path, false);
    requireWritable(real);
    if (isFolder(real)) {
      throw new Fault(Code.IO_FAILED, "Is a directory");
    }
    put(real, new Node(FileInfo.Type.LINK, target.getBytes(UTF_8), 0777, time.instant()));
  }

  void move(String from, String to) {
    String source = resolve(from, false);
    Node moved = node(source);
    createFolder(parent(to));
    String target = resolve(to, false);
    requireWritable(source);
    requireWritable(target);
    if (source.equals(target)) {
      return;
    }
    if (target.startsWith(source + "/")) {
      throw new Fault(Code.IO_FAILED, "Invalid argument");
    }
    if (nodes.containsKey(target) && isFolder(source) != isFolder(target)) {
      throw isFolder(source) ? notAFolder() : new Fault(Code.IO_FAILED, "Is a directory");
    }
    if (!below(target).isEmpty()) {
      throw new Fault(Code.IO_FAILED, "Directory not empty");
    }
    Map<String, Node> inside = new TreeMap<>(below(source));
    below(source).clear();
    nodes.remove(source);
    put(target, moved);
    inside.forEach((path, node) -> nodes.put(target + path.substring(source.length()), node));
  }

  void delete(String path) {
    String real = resolve(path, false);
    Node node = node(real);
    requireWritable(real);
    below(real).values().forEach(this::forget);
    below(real).clear();
    nodes.remove(real);
    forget(node);
  }

  /** Counts changes, since the clock may stand still between them. */
  long version() {
    return version;
  }

  List<FileInfo> changedSince(long earlier) {
    return below("/workspace").entrySet().stream()
        .filter(entry -> entry.getValue().type == FileInfo.Type.FILE)
        .filter(entry -> entry.getValue().version > earlier && !entry.getKey().matches(NOISY))
        .limit(MOST_CHANGES)
        .map(entry -> entry.getValue().describe(entry.getKey()))
        .toList();
  }

  /** Resolves the path of something to be made, and makes its folders if they are missing. */
  private String place(String path) {
    try {
      return resolve(path, true);
    } catch (Fault fault) {
      if (!MISSING.equals(fault.getMessage())) {
        throw fault;
      }
      createFolder(parent(path));
      return resolve(path, true);
    }
  }

  /** Follows links and "..". Every part but the last has to exist. */
  private String resolve(String path, boolean followLast) {
    Deque<String> parts = new ArrayDeque<>(parts(path));
    String at = "/";
    int links = 0;
    while (!parts.isEmpty()) {
      if (node(at).type != FileInfo.Type.FOLDER) {
        throw notAFolder();
      }
      String part = parts.remove();
      if (part.getBytes(UTF_8).length > LONGEST_NAME) {
        throw new Fault(Code.IO_FAILED, "File name too long");
      }
      String next = part.equals("..") ? parent(at) : child(at, part);
      Node node = nodes.get(next);
      if (node == null || node.type != FileInfo.Type.LINK || (parts.isEmpty() && !followLast)) {
        at = next;
      } else if (++links > MOST_LINKS) {
        throw new Fault(Code.IO_FAILED, "Too many levels of symbolic links");
      } else {
        String target = new String(node.content, UTF_8);
        Deque<String> rest = parts;
        parts = new ArrayDeque<>(parts(target));
        parts.addAll(rest);
        at = target.startsWith("/") ? "/" : at;
      }
    }
    return at;
  }

  private static List<String> parts(String path) {
    return Stream.of(path.split("/")).filter(part -> !part.isEmpty() && !part.equals(".")).toList();
  }

  private static String child(String folder, String name) {
    return (folder.equals("/") ? "" : folder) + "/" + name;
  }

  private NavigableMap<String, Node> below(String folder) {
    String prefix = child(folder, "");
    // '0' is the character after '/'.
    return nodes.subMap(prefix, false, prefix.substring(0, prefix.length() - 1) + "0", false);
  }

  private Node node(String real) {
    Node node = nodes.get(real);
    if (node == null) {
      throw missing();
    }
    return node;
  }

  private boolean isFolder(String real) {
    Node node = nodes.get(real);
    return node != null && node.type == FileInfo.Type.FOLDER;
  }

  private Node folder() {
    return new Node(FileInfo.Type.FOLDER, new byte[0], 0755, time.instant());
  }

  private void put(String real, Node node) {
    node.version = ++version;
    Optional.ofNullable(nodes.put(real, node)).ifPresent(this::forget);
  }

  private void forget(Node node) {
    free(node.type == FileInfo.Type.FILE ? node.content.length : 0);
  }

  private static Node regular(Node node) {
    if (node.type != FileInfo.Type.FILE) {
      throw new Fault(Code.IO_FAILED, "It is a folder");
    }
    return node;
  }

  private void requireWritable(String real) {
    Optional<Boolean> writable =
        roots.descendingKeySet().stream()
            .filter(root -> real.startsWith(root + "/"))
            .findFirst()
            .map(roots::get);
    if (!writable.orElse(false)) {
      throw new Fault(Code.PERMISSION_DENIED, "Read-only file system");
    }
    if (roots.keySet().stream().anyMatch(root -> (root + "/").startsWith(real + "/"))) {
      throw new Fault(Code.IO_FAILED, "Device or resource busy");
    }
  }

  private static Fault missing() {
    return new Fault(Code.NOT_FOUND, MISSING);
  }

  private static Fault notAFolder() {
    return new Fault(Code.NOT_FOUND, "Not a directory");
  }

  long used() {
    return used;
  }
}
