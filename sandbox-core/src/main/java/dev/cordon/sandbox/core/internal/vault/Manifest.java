package dev.cordon.sandbox.core.internal.vault;

import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * One version of a workspace. It is all of a version that stays on the heap.
 *
 * @param live for each pack, the bytes of it that are referred to
 */
public record Manifest(
    List<Page> pages, Map<Long, Pack> packs, Map<Long, Long> live, @Nullable Memory memory) {
  public static final Manifest EMPTY = new Manifest(List.of(), Map.of(), Map.of(), null);

  public static Manifest read(PackFolder folder, Pack root) {
    Chunk whole = new Chunk(root.id(), 0, root.size() - Gcm.TAG, new Chunk.Hash(0, 0));
    byte[] bytes = new ChunkReader(folder, Map.of(root.id(), root), List.of(whole)).read(0);
    try (DataInputStream in = new DataInputStream(new ByteArrayInputStream(bytes))) {
      List<Page> pages = new ArrayList<>();
      for (int left = in.readInt(); left > 0; left--) {
        pages.add(Page.read(in));
      }
      Map<Long, Pack> packs = new HashMap<>();
      Map<Long, Long> live = new HashMap<>();
      for (int left = in.readInt(); left > 0; left--) {
        Pack pack = Pack.read(in);
        packs.put(pack.id(), pack);
        live.put(pack.id(), in.readLong());
      }
      return new Manifest(pages, packs, live, in.readBoolean() ? Memory.read(in) : null);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  byte[] encode() {
    ByteArrayOutputStream bytes = new ByteArrayOutputStream();
    try (DataOutputStream out = new DataOutputStream(bytes)) {
      out.writeInt(pages.size());
      for (Page page : pages) {
        page.write(out);
      }
      out.writeInt(packs.size());
      for (Pack pack : packs.values()) {
        out.write(pack.encode());
        out.writeLong(live.getOrDefault(pack.id(), 0L));
      }
      out.writeBoolean(memory != null);
      if (memory != null) {
        memory.write(out);
      }
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    return bytes.toByteArray();
  }

  public Manifest with(@Nullable Memory memory) {
    return new Manifest(pages, packs, live, memory);
  }

  /** Returns the bytes that its files add up to. */
  public long size() {
    return pages.stream().mapToLong(Page::size).sum();
  }

  public Set<String> blobs() {
    return Stream.concat(
            packs.values().stream(), memory == null ? Stream.empty() : memory.packs().stream())
        .map(Pack::name)
        .collect(Collectors.toCollection(HashSet::new));
  }

  /**
   * Picks packs that are small or mostly dead, once there are enough of them to be worth a pass
   * over the index. That keeps what is stored within about twice what is live.
   */
  public Set<Long> worthRewriting() {
    List<Pack> poor =
        packs.values().stream()
            .filter(
                pack ->
                    pack.size() < PackWriter.SMALL / 4
                        || live.getOrDefault(pack.id(), 0L) < pack.size() / 2)
            .toList();
    long dead = poor.stream().mapToLong(p -> p.size() - live.getOrDefault(p.id(), 0L)).sum();
    long index = pages.stream().mapToLong(Page::weight).sum();
    return poor.size() > 100 || dead > index + (4 << 20)
        ? poor.stream().map(Pack::id).collect(Collectors.toSet())
        : Set.of();
  }
}
