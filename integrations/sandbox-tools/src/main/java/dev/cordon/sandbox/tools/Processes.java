package dev.cordon.sandbox.tools;

import dev.cordon.sandbox.internal.Require;
import dev.cordon.sandbox.internal.Text;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.UUID;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.Function;

/** The background processes of one session, by the names that the model knows them by. */
final class Processes {
  private static final int MOST_RUNNING = 16;
  private static final int MOST_KEPT = 24;

  private final Map<String, BackgroundProcess> byName = new LinkedHashMap<>();
  private final ReentrantLock starting = new ReentrantLock();

  BackgroundProcess start(Optional<String> asked, Function<String, BackgroundProcess> launch) {
    starting.lock();
    try {
      List<String> running =
          all().stream().filter(BackgroundProcess::isAlive).map(process -> process.name).toList();
      // Not a count, by which a name from the sandbox before could come to mean another process.
      String name = asked.orElseGet(() -> "p-" + UUID.randomUUID().toString().substring(0, 6));
      Require.that(
          !running.contains(name),
          "A process named " + name + " is running. Stop it first, or choose another name.");
      Require.that(
          running.size() < MOST_RUNNING,
          MOST_RUNNING + " processes are running, which is the most. Stop one of " + running + ".");
      BackgroundProcess started = launch.apply(name);
      keep(started, running);
      return started;
    } finally {
      starting.unlock();
    }
  }

  private synchronized void keep(BackgroundProcess process, List<String> running) {
    byName.remove(process.name);
    if (byName.size() >= MOST_KEPT) {
      byName.keySet().stream()
          .filter(name -> !running.contains(name))
          .findFirst()
          .ifPresent(byName::remove);
    }
    byName.put(process.name, process);
  }

  synchronized BackgroundProcess get(String name) {
    BackgroundProcess process = byName.get(name);
    if (process == null) {
      throw Require.invalid(
          "This sandbox has no process named %s. It has %s. One that was started in an earlier sandbox is gone: start it again."
              .formatted(Text.quote(name), byName.isEmpty() ? "none" : byName.keySet()));
    }
    return process;
  }

  synchronized List<BackgroundProcess> all() {
    return List.copyOf(byName.values());
  }

  synchronized boolean isEmpty() {
    return byName.isEmpty();
  }
}
