package dev.cordon.sandbox.core.internal.workspace;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.cordon.sandbox.core.internal.vault.Draft;
import dev.cordon.sandbox.core.internal.vault.Index;
import dev.cordon.sandbox.core.internal.vault.Item;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.util.TreeMap;
import java.util.TreeSet;

/** A sandbox's files in a map, which reports only the paths that the test has touched. */
final class MapTree implements SandboxTree {
  private static final Item.Status PLAIN = new Item.Status(0644, 0, 0);

  final TreeMap<String, byte[]> files = new TreeMap<>(Item.ORDER);
  private final TreeSet<String> changed = new TreeSet<>(Item.ORDER);
  IOException failure;

  MapTree write(String name, byte[] content) {
    files.put("workspace/" + name, content);
    changed.add("workspace/" + name);
    return this;
  }

  MapTree write(String name, String content) {
    return write(name, content.getBytes(UTF_8));
  }

  String read(String name) {
    return new String(files.get("workspace/" + name), UTF_8);
  }

  void delete(String name) {
    files.keySet().removeIf(path -> Item.isWithin(path, "workspace/" + name));
    changed.add("workspace/" + name);
  }

  @Override
  public void restore(Index saved) throws IOException {
    saved.walk(
        (item, content) -> {
          if (item.type() == Item.Type.FILE) {
            files.put(item.path(), content.readAllBytes());
          }
        });
  }

  @Override
  public void describe(Draft draft) throws IOException {
    if (failure != null) {
      throw failure;
    }
    String scope = "none";
    for (String next : changed) {
      if (!Item.isWithin(next, scope)) {
        scope = next;
        draft.replace(scope);
        for (var file : files.subMap(scope, scope + "\1").entrySet()) {
          byte[] content = file.getValue();
          draft.file(file.getKey(), PLAIN, content.length, new ByteArrayInputStream(content));
        }
      }
    }
    changed.clear();
  }

  @Override
  public void forget() {
    changed.add("workspace");
  }
}
