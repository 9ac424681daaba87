package dev.cordon.sandbox.core.internal.store;

import java.io.IOException;
import java.nio.file.NoSuchFileException;
import java.util.List;

/**
 * Content that is written once, under a name that is never used again. It arrives encrypted.
 * Folders and names are of {@code [a-z0-9-]}, and every call ends within a bounded time.
 */
public interface Blobs {
  /** Returns once the first {@code length} bytes are durable. A failure may leave a part. */
  void put(String folder, String name, byte[] content, int length) throws IOException;

  /**
   * Reads a range, or what there is of it.
   *
   * @throws NoSuchFileException if there is no such blob
   */
  byte[] read(String folder, String name, int offset, int length) throws IOException;

  /** Names the blobs in a folder, with the parts that failed writes have left. */
  List<String> names(String folder) throws IOException;

  /** Deletes those of the blobs that exist. A folder with none left takes no room. */
  void delete(String folder, List<String> names) throws IOException;
}
