package dev.cordon.sandbox.core.internal.engine;

import dev.cordon.sandbox.ExecResult;
import dev.cordon.sandbox.SandboxProcess;
import dev.cordon.sandbox.core.internal.time.Scheduler;
import java.time.Duration;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Consumer;
import java.util.function.Function;

/**
 * The commands that the application started and that have not exited. A desktop's programs never
 * exit, so beside one only these keep a session from being idle.
 */
final class OwnCommands {
  private final Scheduler clock;
  private final Set<SandboxProcess> running = ConcurrentHashMap.newKeySet();
  private volatile long lastExit;

  OwnCommands(Scheduler clock) {
    this.clock = clock;
    lastExit = clock.nanoTime();
  }

  /** Takes what starts a command, given the listener for its exit. */
  SandboxProcess track(
      Consumer<ExecResult> onExit, Function<Consumer<ExecResult>, SandboxProcess> launch) {
    SandboxProcess process =
        launch.apply(
            result -> {
              lastExit = clock.nanoTime();
              onExit.accept(result);
              forgetTheDead();
            });
    running.add(process);
    forgetTheDead();
    return process;
  }

  Duration quietFor() {
    forgetTheDead();
    return running.isEmpty() ? clock.since(lastExit) : Duration.ZERO;
  }

  private void forgetTheDead() {
    running.removeIf(process -> !process.isAlive());
  }
}
