package dev.cordon.sandbox.core;

import static org.assertj.core.api.Assertions.assertThat;

import dev.cordon.sandbox.Capabilities;
import dev.cordon.sandbox.ProviderHealth.Status;
import dev.cordon.sandbox.SandboxException;
import dev.cordon.sandbox.core.internal.store.MemoryStore;
import dev.cordon.sandbox.core.spi.Boot;
import dev.cordon.sandbox.core.spi.Driver;
import dev.cordon.sandbox.core.spi.Machine;
import java.io.IOException;
import java.time.Duration;
import java.time.InstantSource;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

class HealthTest {
  private static final Backend SOUND = backend(() -> {});
  private static final Backend MISSING =
      backend(
          () -> {
            throw new SandboxException(SandboxException.Code.BACKEND_UNAVAILABLE, "Install it.");
          });

  private static Backend backend(Runnable check) {
    return () ->
        new Driver() {
          @Override
          public Capabilities capabilities() {
            check.run();
            return Capabilities.builder(
                    "Test",
                    Capabilities.Isolation.USER_SPACE_KERNEL,
                    Capabilities.Enforcement.REMOTE)
                .build();
          }

          @Override
          public Machine boot(Boot boot) {
            throw new AssertionError("A health check starts no machine.");
          }
        };
  }

  @Test
  void aProviderIsDownWithTheCauseUnlessItHasAFallback() {
    try (Sandboxes alone = Sandboxes.builder(MISSING).build();
        Sandboxes covered = Sandboxes.builder(MISSING).fallback(SOUND).build()) {
      assertThat(alone.health()).hasToString("DOWN: Install it.");
      assertThat(covered.health()).hasToString("UP: Install it.");
    }
  }

  @Test
  void aProviderThatHasDrainedIsOutOfService() {
    Sandboxes sandboxes = Sandboxes.builder(SOUND).build();
    assertThat(sandboxes.health()).hasToString("UP");

    sandboxes.drain(Duration.ZERO);

    assertThat(sandboxes.health().status()).isEqualTo(Status.OUT_OF_SERVICE);
  }

  @Test
  void aProviderIsDownForAsLongAsItsStoreIs() {
    AtomicBoolean down = new AtomicBoolean(true);
    MemoryStore store =
        new MemoryStore(InstantSource.system()) {
          @Override
          public List<String> names(String folder) throws IOException {
            if (down.get()) {
              throw new IOException("Connection refused");
            }
            return super.names(folder);
          }
        };
    try (Sandboxes sandboxes =
        Sandboxes.builder(SOUND).store(Store.of(store, store, List.of())).build()) {
      assertThat(sandboxes.health().toString()).startsWith("DOWN").contains("Connection refused");
      down.set(false);
      assertThat(sandboxes.health()).hasToString("UP");
    }
  }

  @Test
  @Tag("slow")
  void aBackendThatHangsIsDownAndIsAskedOnlyOnce() {
    CompletableFuture<Boolean> answer = new CompletableFuture<>();
    AtomicInteger asked = new AtomicInteger();
    Backend hanging =
        backend(
            () -> {
              asked.incrementAndGet();
              answer.join();
            });
    try (Sandboxes sandboxes = Sandboxes.builder(hanging).build()) {
      CompletableFuture<?> other = CompletableFuture.supplyAsync(sandboxes::health);

      assertThat(sandboxes.health()).hasToString("DOWN: The backend did not answer within 5s.");
      other.join();
      assertThat(asked).hasValue(1);
    } finally {
      answer.complete(true);
    }
  }
}
