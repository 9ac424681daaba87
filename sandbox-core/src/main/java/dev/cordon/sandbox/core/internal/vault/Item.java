package dev.cordon.sandbox.core.internal.vault;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.util.Comparator;
import java.util.List;
import java.util.stream.Stream;

/**
 * A file, folder or link in a workspace.
 *
 * @param path from the sandbox's root, with no first slash and one character for each byte
 * @param detail a file's SHA-256 or a link's target, likewise
 */
public record Item(
    String path, Type type, Status status, long size, String detail, List<Chunk> chunks) {
  /** Each is stored as its first letter. */
  public enum Type {
    DIRECTORY,
    FILE,
    LINK
  }

  /**
   * What is kept of an item beside its content.
   *
   * @param modified in nanoseconds since 1970
   * @param inode the same for hard links to one file, and zero for a file with one name
   */
  public record Status(int mode, long modified, long inode) {}

  /** The folders that a workspace holds, in order. */
  public static final List<String> TOPS = List.of("home/sandbox", "workspace");

  /** Puts all that a folder holds straight after it. */
  public static final Comparator<String> ORDER =
      Comparator.comparing(path -> path.replace('/', '\0'));

  private static final int LONGEST_PATH = 4000;

  static Item folder(String path, int mode) {
    return new Item(path, Type.DIRECTORY, new Status(mode, 0, 0), 0, "", List.of());
  }

  public static boolean isWithin(String path, String folder) {
    return path.startsWith(folder)
        && (path.length() == folder.length() || path.charAt(folder.length()) == '/');
  }

  static boolean isPath(String path) {
    return path.length() <= LONGEST_PATH
        && path.indexOf(0) < 0
        && TOPS.stream().anyMatch(top -> isWithin(path, top))
        && Stream.of(path.split("/", -1))
            .noneMatch(
                name ->
                    name.isEmpty() || name.equals(".") || name.equals("..") || name.length() > 255);
  }

  /** Returns a path as the workload and the application write it. */
  public static String shown(String path) {
    return "/" + new String(path.getBytes(ISO_8859_1), UTF_8);
  }

  static MessageDigest newDigest() {
    try {
      return MessageDigest.getInstance("SHA-256");
    } catch (NoSuchAlgorithmException e) {
      throw new IllegalStateException(e);
    }
  }

  Item with(Status status, List<Chunk> chunks) {
    return new Item(path, type, status, size, detail, chunks);
  }

  /** Returns about how many bytes of the index it takes. */
  int weight() {
    return 40 + path.length() + detail.length() + 32 * chunks.size();
  }

  void write(DataOutputStream out) throws IOException {
    out.writeByte(type.name().charAt(0));
    out.writeUTF(path);
    out.writeShort(status.mode);
    out.writeLong(status.modified);
    out.writeLong(status.inode);
    out.writeLong(size);
    out.writeUTF(detail);
    Chunk.write(chunks, out);
  }

  static Item read(DataInputStream in) throws IOException {
    Type type =
        switch (in.readByte()) {
          case 'D' -> Type.DIRECTORY;
          case 'L' -> Type.LINK;
          default -> Type.FILE;
        };
    return new Item(
        in.readUTF(),
        type,
        new Status(in.readUnsignedShort(), in.readLong(), in.readLong()),
        in.readLong(),
        in.readUTF(),
        Chunk.read(in));
  }
}
