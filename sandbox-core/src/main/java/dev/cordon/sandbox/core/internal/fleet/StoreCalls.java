package dev.cordon.sandbox.core.internal.fleet;

import dev.cordon.sandbox.SandboxException;
import dev.cordon.sandbox.core.internal.Threads;
import dev.cordon.sandbox.core.internal.store.Records;
import dev.cordon.sandbox.core.internal.store.Replica;
import dev.cordon.sandbox.core.internal.store.StoreSettings;
import dev.cordon.sandbox.internal.Text;
import java.io.IOException;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.Semaphore;

/** Bounds what callers wait for a store, which on a disk that hangs cannot bound its own calls. */
final class StoreCalls {
  interface Call<T> {
    T run() throws IOException;
  }

  static final Duration LONGEST = Duration.ofSeconds(15);

  private final StoreSettings store;
  private final Semaphore threads = new Semaphore(1024);

  StoreCalls(StoreSettings store) {
    this.store = store;
  }

  Records records() {
    return store.records();
  }

  /** Throws {@code STORE_UNAVAILABLE} if the call fails or is late. A late one may still go on. */
  <T> T get(String doing, Duration patience, Call<T> call) {
    if (!threads.tryAcquire()) {
      throw store.unavailable(doing, new IOException("Too many calls to it are waiting"));
    }
    CompletableFuture<T> result = new CompletableFuture<>();
    Threads.POOL.execute(
        () -> {
          try {
            result.complete(call.run());
          } catch (IOException | RuntimeException e) {
            result.completeExceptionally(e);
          } finally {
            threads.release();
          }
        });
    if (!Threads.settle(result, patience)) {
      throw store.unavailable(doing, new IOException("No answer in " + Text.duration(patience)));
    }
    try {
      return result.join();
    } catch (CompletionException e) {
      if (e.getCause() instanceof SandboxException refusal) {
        throw new SandboxException(refusal.code(), refusal.getMessage(), refusal);
      }
      throw store.unavailable(
          doing, e.getCause() instanceof IOException io ? io : new IOException(e.getCause()));
    }
  }

  void run(String doing, Duration patience, Replica.Duty step) {
    get(
        doing,
        patience,
        () -> {
          step.run();
          return true;
        });
  }
}
