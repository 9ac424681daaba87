package dev.cordon.sandbox.core.internal.vault;

import dev.cordon.sandbox.SandboxException;
import dev.cordon.sandbox.core.internal.HeapBudget;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Encrypts chunks into new packs. Closing it deletes those, unless they are to be kept. */
public final class PackWriter implements AutoCloseable {
  static final int SMALL = 512 << 10;
  private static final int LARGE = 4 << 20;
  private static final Logger LOG = LoggerFactory.getLogger(PackWriter.class);

  final PackFolder folder;
  private final HeapBudget.Account heap;
  private final List<Pack> written = new ArrayList<>();
  private Pack pack = Pack.fresh();
  private Gcm cipher = new Gcm(pack.key());
  private byte[] buffer = {};
  private int filled;
  private boolean kept;

  public PackWriter(PackFolder folder, HeapBudget heap) {
    this.folder = folder;
    this.heap = heap.open();
  }

  Chunk add(byte[] data, int length, Chunk.Hash hash) {
    int end = filled + length + Gcm.TAG;
    // A save is never refused for want of heap. It makes smaller packs.
    if (end > LARGE || (end > SMALL && !heap.tryHold(LARGE))) {
      flush();
    }
    byte[] sealed = cipher.encrypt(Gcm.nonce(filled), Pack.NO_CONTEXT, data, length);
    if (filled + sealed.length > buffer.length) {
      buffer = Arrays.copyOf(buffer, filled + sealed.length > SMALL ? LARGE : SMALL);
    }
    System.arraycopy(sealed, 0, buffer, filled, sealed.length);
    Chunk chunk = new Chunk(pack.id(), filled, length, hash);
    filled += sealed.length;
    return chunk;
  }

  void flush() {
    if (filled > 0) {
      put(pack.withSize(filled), buffer);
      pack = Pack.fresh();
      cipher = new Gcm(pack.key());
      filled = 0;
    }
  }

  /** Stores a manifest in a pack of its own, which is the key to all the rest. */
  public Pack addRoot(Manifest manifest) {
    byte[] plain = manifest.encode();
    Pack root = Pack.fresh();
    byte[] sealed = new Gcm(root.key()).encrypt(Gcm.nonce(0), Pack.NO_CONTEXT, plain, plain.length);
    return put(root.withSize(sealed.length), sealed);
  }

  private Pack put(Pack full, byte[] content) {
    // Listed first, since a failed write may leave a part.
    written.add(full);
    folder.put(full, content);
    return full;
  }

  List<Pack> written() {
    return written;
  }

  public long storedBytes() {
    return written.stream().mapToLong(Pack::size).sum();
  }

  /** Says whether the packs belong to a version, or may. */
  public void keep(boolean kept) {
    this.kept = kept;
  }

  @Override
  public void close() {
    heap.close();
    try {
      folder.delete(kept ? List.of() : written.stream().map(Pack::name).toList());
    } catch (SandboxException e) {
      LOG.debug("The workspace's next holder removes these packs", e);
    }
  }
}
