package dev.cordon.sandbox;

import dev.cordon.sandbox.internal.Text;
import java.time.Instant;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** What the sandbox says about one of its files. */
public final class FileInfo {
  /** The kinds of file. May gain constants. */
  public enum Type {
    FILE,
    FOLDER,
    LINK,
    OTHER
  }

  private final String path;
  private final Type type;
  private final long size;
  private final int mode;
  private final Instant modified;

  private FileInfo(String path, Type type, long size, int mode, Instant modified) {
    this.path = path;
    this.type = type;
    this.size = size;
    this.mode = mode;
    this.modified = modified;
  }

  /** Describes a file. For providers and tests. */
  public static FileInfo of(String path, Type type, long size, int mode, Instant modified) {
    return new FileInfo(path, type, size, mode, modified);
  }

  /** Returns the absolute path in the sandbox. */
  public String path() {
    return path;
  }

  /** Returns the last part of the path. */
  public String name() {
    return path.substring(path.lastIndexOf('/') + 1);
  }

  /** Returns the kind of file. */
  public Type type() {
    return type;
  }

  /** Returns the size in bytes. */
  public long size() {
    return size;
  }

  /** Returns the POSIX permission bits, such as {@code 0644}. */
  public int mode() {
    return mode;
  }

  /** Returns when the content last changed. */
  public Instant modified() {
    return modified;
  }

  @Override
  public boolean equals(@Nullable Object other) {
    return other instanceof FileInfo that
        && path.equals(that.path)
        && type == that.type
        && size == that.size
        && mode == that.mode
        && modified.equals(that.modified);
  }

  @Override
  public int hashCode() {
    return Objects.hash(path, type, size, mode, modified);
  }

  @Override
  public String toString() {
    return type + " " + Text.quote(path) + " (" + size + " bytes)";
  }
}
