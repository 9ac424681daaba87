package dev.cordon.sandbox.internal;

import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Supplier;

/** Makes a future of a blocking call that an interrupt stops. */
public final class Interruptible {
  private Interruptible() {}

  @SuppressWarnings("FutureReturnValueIgnored")
  public static <T> CompletableFuture<T> call(Supplier<T> call) {
    CompletableFuture<T> result = new CompletableFuture<>();
    AtomicBoolean returned = new AtomicBoolean();
    Thread thread =
        new Thread(
            () -> {
              try {
                T value = call.get();
                returned.set(true);
                result.complete(value);
              } catch (RuntimeException | Error e) {
                returned.set(true);
                result.completeExceptionally(e);
              }
            },
            "cordon-call");
    thread.setDaemon(true);
    thread.start();
    // Not once the call has returned, since the thread then runs the application's own stages.
    result.whenComplete(
        (value, failure) -> {
          if (!returned.get()) {
            thread.interrupt();
          }
        });
    return result;
  }
}
