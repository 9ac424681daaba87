package dev.cordon.sandbox.core.internal.mount;

import java.nio.file.Path;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Consumer;
import java.util.stream.Collectors;

/**
 * Decides which changes to a folder's links would let one lead out of it.
 *
 * <p>A target cannot be judged alone: with {@code a -> .}, the target {@code a/..} is outside. And
 * changing one link can turn another outwards. So all are followed together, on a model, before
 * anything is written.
 */
final class Links {
  private static final int MOST_HOPS = 40;
  private static final int MOST_ROUNDS = 8;

  private Links() {}

  /**
   * Returns the changed paths that must stay as they are.
   *
   * @param before the links now, by path
   * @param changes the new target for each path, or none where a link goes away
   */
  static Set<Path> refused(Map<Path, Path> before, Map<Path, Optional<Path>> changes) {
    Set<Path> tolerated = escaping(before);
    Set<Path> refused = new HashSet<>();
    for (int round = 0; round < MOST_ROUNDS; round++) {
      Map<Path, Optional<Path>> allowed = new HashMap<>(changes);
      refused.forEach(allowed::remove);
      Map<Path, Path> after = new HashMap<>(before);
      allowed.forEach((path, target) -> after.compute(path, (key, old) -> target.orElse(null)));
      int known = refused.size();
      for (Path link : escaping(after)) {
        if (allowed.containsKey(link)) {
          refused.add(link);
        } else if (!tolerated.contains(link)) {
          Set<Path> passed = new HashSet<>();
          leadsOut(link, after, passed::add);
          passed.stream().filter(allowed::containsKey).forEach(refused::add);
        }
      }
      if (refused.size() == known) {
        return refused;
      }
    }
    return changes.keySet();
  }

  /** Returns the links that lead out, or round in a circle. */
  static Set<Path> escaping(Map<Path, Path> links) {
    return links.keySet().stream()
        .filter(link -> leadsOut(link, links, passed -> {}))
        .collect(Collectors.toSet());
  }

  private static boolean leadsOut(Path link, Map<Path, Path> links, Consumer<Path> onPass) {
    Deque<Path> names = new ArrayDeque<>();
    link.forEach(names::add);
    Path at = null;
    int hops = 0;
    while (!names.isEmpty()) {
      Path name = names.pop();
      if (name.toString().equals("..")) {
        if (at == null) {
          return true;
        }
        at = at.getParent();
      } else if (!name.toString().equals(".")) {
        Path next = at == null ? name : at.resolve(name);
        onPass.accept(next);
        Path target = links.get(next);
        if (target == null) {
          at = next;
        } else if (target.isAbsolute() || ++hops > MOST_HOPS) {
          return true;
        } else {
          for (int index = target.getNameCount() - 1; index >= 0; index--) {
            names.push(target.getName(index));
          }
        }
      }
    }
    return false;
  }
}
