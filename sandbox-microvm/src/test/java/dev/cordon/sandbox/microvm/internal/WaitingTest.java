package dev.cordon.sandbox.microvm.internal;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.FutureTask;
import org.junit.jupiter.api.Test;

class WaitingTest {
  private final CompletableFuture<Boolean> future = new CompletableFuture<>();

  @Test
  void anInterruptNeitherEndsTheWaitNorIsLost() throws Exception {
    FutureTask<List<Boolean>> wait =
        new FutureTask<>(
            () -> {
              Thread.currentThread().interrupt();
              return List.of(
                  Waiting.isDoneWithin(future, Duration.ofMinutes(1)), Thread.interrupted());
            });
    Thread waiter = new Thread(wait);
    waiter.start();
    await().until(() -> waiter.getState() == Thread.State.TIMED_WAITING);
    future.complete(true);

    assertThat(wait.get()).containsExactly(true, true);
  }

  @Test
  void whatIsLateIsGivenUp() {
    assertThat(Waiting.isDoneWithin(future, Duration.ofMillis(1))).isFalse();
  }
}
