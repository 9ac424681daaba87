package dev.cordon.sandbox.client.internal;

import dev.cordon.sandbox.SandboxException;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;

/** Destroys one session's sandboxes within a bounded time, and hands on those that resist. */
final class Deleter {
  private static final Duration FOR_A_REQUEST = Duration.ofSeconds(6);
  private static final Duration IN_ALL = Duration.ofSeconds(15);

  private final ControlApi<?> api;
  private final Reaper reaper;
  private final Duration each;

  Deleter(ControlApi<?> api, Reaper reaper, Duration requestTimeout) {
    this.api = api;
    this.reaper = reaper;
    this.each = requestTimeout.compareTo(FOR_A_REQUEST) < 0 ? requestTimeout : FOR_A_REQUEST;
  }

  /** Returns why the sandbox may still be there, or nothing if the API says that it is gone. */
  Optional<String> destroy(String id) {
    // On the pool, since no timeout of a request covers a name lookup or the key's source.
    CompletableFuture<String> failure =
        CompletableFuture.supplyAsync(
            () -> {
              try {
                api.destroy(id, attempts());
                return "";
              } catch (SandboxException e) {
                return e.getMessage();
              }
            },
            Background.POOL);
    String why =
        Background.awaitDone(failure, IN_ALL.plusSeconds(1))
            ? failure.join()
            : "The provider did not answer in time.";
    if (why.isEmpty()) {
      return Optional.empty();
    }
    reaper.add(
        () -> {
          api.destroy(id, attempts());
          return true;
        });
    return Optional.of(
        "The sandbox %s may be left until a later attempt or its timeout. %s".formatted(id, why));
  }

  /** Destroys the sandbox of a request whose reply was lost, should it turn up after all. */
  void watchForLatecomer() {
    reaper.add(
        () -> {
          List<String> found = api.labelled(attempts());
          found.forEach(id -> api.destroy(id, attempts()));
          return !found.isEmpty();
        });
  }

  private Attempts attempts() {
    return new Attempts(each, IN_ALL);
  }
}
