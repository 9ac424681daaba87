package dev.cordon.sandbox.client.internal;

import dev.cordon.sandbox.Limits;
import dev.cordon.sandbox.SandboxException;
import dev.cordon.sandbox.SandboxException.Code;
import dev.cordon.sandbox.client.internal.Fault.Effect;
import dev.cordon.sandbox.core.spi.Boot;
import dev.cordon.sandbox.core.spi.Machine;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.function.Function;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The way from a spec to a running supervisor. A failure at any step destroys what was made. */
public final class Launch<S extends Sandbox> {
  private static final Logger LOG = LoggerFactory.getLogger(Launch.class);

  // E2B's entry plan refuses more, and a pool asks for a session's lifetime plus its own wait.
  // Opening a session extends the sandbox to that session's lifetime, which puts it to the plan.
  private static final Duration LONGEST_AT_FIRST = Duration.ofHours(1);

  private final @Nullable String image;
  private final StartLimiter limiter;
  private final ControlApi<S> api;
  private final Deleter deleter;
  private final Boot boot;
  private final Duration timeout;
  private final long endNanos;
  private volatile boolean interrupted;

  Launch(Options options, StartLimiter limiter, Reaper reaper, ControlApi<S> api, Boot boot) {
    this.image = boot.image().orElse(options.image());
    this.limiter = limiter;
    this.api = api;
    this.deleter = new Deleter(api, reaper, options.requestTimeout());
    this.boot = boot;
    this.timeout = Collections.min(List.of(boot.limits().lifetime(), LONGEST_AT_FIRST));
    this.endNanos = System.nanoTime() + timeout.toNanos();
  }

  /** Gives up after the request that is under way, whose reply says what there is to destroy. */
  void interrupt() {
    interrupted = true;
  }

  Machine run(Function<S, Machine> start) {
    S created = create();
    try {
      return start.apply(created);
    } catch (RuntimeException | Error e) {
      discard(created.id());
      if (e instanceof Fault fault && fault.code() == Code.SESSION_ENDED) {
        throw new SandboxException(Code.START_FAILED, fault.getMessage());
      }
      throw e;
    }
  }

  private S create() {
    Attempts attempts = api.attempts();
    try {
      return attempts.atMostOnce(
          () -> {
            requireWanted();
            limiter.awaitTurn();
            requireWanted();
            // A wait for its turn must not leave this request too little time to be answered.
            return api.create(image, TimeoutRenewer.seconds(timeout), api.attempts());
          });
    } catch (Fault fault) {
      if (fault.effect() != Effect.UNKNOWN) {
        throw fault;
      }
      return adopt(fault);
    }
  }

  /** Looks for what a request without a clear answer made. Asking again could make a second. */
  private S adopt(Fault unanswered) {
    List<String> found = lookByLabels();
    if (found.isEmpty()) {
      deleter.watchForLatecomer();
      throw unanswered;
    }
    // Something on the way may have repeated the request.
    found.stream().skip(1).forEach(this::discard);
    try {
      return api.describe(found.get(0));
    } catch (SandboxException e) {
      discard(found.get(0));
      throw unanswered;
    }
  }

  private List<String> lookByLabels() {
    Attempts attempts = api.attempts();
    try {
      return attempts.repeatable(
          () -> {
            List<String> ids = api.labelled(attempts);
            if (ids.isEmpty()) {
              throw new Fault(Code.NOT_FOUND, Effect.DEFERRED, "It is not listed yet.");
            }
            return ids;
          });
    } catch (SandboxException e) {
      LOG.debug("Found no sandbox for {}. {}", boot.id(), e.getMessage());
      return List.of();
    }
  }

  private void discard(String id) {
    deleter.destroy(id).ifPresent(why -> LOG.error("{}", why));
  }

  /** Returns the machine, and from now on renews the provider's timeout. */
  public Machine machine(
      String id, Link link, Machine.Enclosure enclosure, UnaryOperator<Limits> fit) {
    TimeoutRenewer renewer = new TimeoutRenewer(api, id, endNanos);
    renewer.start();
    return new HostedMachine(
        id, link, enclosure, fit, api.account().provider().variables(), renewer, deleter);
  }

  /** Throws if nobody waits for the sandbox any more. */
  public void requireWanted() {
    if (interrupted || boot.isAbandoned()) {
      throw new SandboxException(Code.SESSION_ENDED, "The sandbox is no longer wanted.");
    }
  }
}
