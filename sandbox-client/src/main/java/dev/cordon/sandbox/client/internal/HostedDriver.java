package dev.cordon.sandbox.client.internal;

import dev.cordon.sandbox.Capabilities;
import dev.cordon.sandbox.Identity;
import dev.cordon.sandbox.SandboxException;
import dev.cordon.sandbox.SandboxException.Code;
import dev.cordon.sandbox.Secret;
import dev.cordon.sandbox.SecretSource;
import dev.cordon.sandbox.core.spi.Boot;
import dev.cordon.sandbox.core.spi.Driver;
import dev.cordon.sandbox.core.spi.Machine;
import java.time.Duration;
import java.util.Objects;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;

/**
 * Starts sandboxes at one endpoint.
 *
 * @param <S> what its API says of a sandbox
 * @param <A> the calls of that API
 */
public abstract class HostedDriver<S extends Sandbox, A extends ControlApi<S>> implements Driver {
  private static final Duration FOR_UNDOING = Duration.ofSeconds(20);

  private final Provider provider;
  private final Options options;
  private final ControlApi.Deployment deployment;
  private final StartLimiter limiter;
  private final Reaper reaper = new Reaper();
  private volatile boolean closed;

  protected HostedDriver(Provider provider, Options options) {
    this.provider = provider;
    this.options = options;
    deployment =
        new ControlApi.Deployment(
            new Transport(options.requestTimeout()), options.api(), UUID.randomUUID().toString());
    limiter = new StartLimiter(options);
  }

  /** Returns the calls for one session. */
  protected abstract A api(ControlApi.Deployment deployment, Account account, String session);

  /** Checks a new sandbox, and starts its supervisor. If it throws, the sandbox is destroyed. */
  protected abstract Machine start(S created, A api, Launch<S> launch, Boot boot);

  @Override
  public Capabilities capabilities() {
    requireSetUp();
    Capabilities.Builder described =
        Capabilities.builder(provider.name(), options.isolation(), Capabilities.Enforcement.REMOTE)
            .location(Capabilities.Location.HOSTED, deployment.url().host())
            .region(options.region());
    if (options.privateNetworks()) {
      described.features(Capabilities.Feature.PRIVATE_NETWORKS);
    }
    if (options.mounts()) {
      described.features(Capabilities.Feature.MOUNTS);
    }
    return described.build();
  }

  @Override
  public Machine boot(Boot boot) {
    A api = api(deployment, account(boot.identity()), boot.id());
    Launch<S> launch = new Launch<>(options, limiter, reaper, api, boot);
    if (Thread.currentThread().isInterrupted()) {
      throw interrupted("opening a sandbox");
    }
    CompletableFuture<Machine> call =
        CompletableFuture.supplyAsync(
            () -> limiter.guard(() -> launch.run(created -> start(created, api, launch, boot))),
            Background.POOL);
    try {
      return await(call);
    } catch (InterruptedException e) {
      launch.interrupt();
      Background.awaitDone(call.thenAcceptAsync(Machine::destroy, Background.POOL), FOR_UNDOING);
      throw interrupted("opening a sandbox");
    }
  }

  /** Waits for requests on the pool, where no caller's interrupt can leave their effect unknown. */
  static <T> T await(CompletableFuture<T> result) throws InterruptedException {
    try {
      return result.get();
    } catch (ExecutionException e) {
      // Made anew, so that it has the caller's stack and is of no internal class.
      if (e.getCause() instanceof SandboxException failure) {
        throw new SandboxException(failure.code(), failure.getMessage());
      }
      throw new IllegalStateException(e.getCause());
    }
  }

  /** Sets the interrupt flag again, and returns the exception to throw. */
  static SandboxException interrupted(String during) {
    Thread.currentThread().interrupt();
    return new SandboxException(
        Code.INTERRUPTED, "The thread was interrupted while " + during + ".");
  }

  @Override
  public Object payer(Identity identity) {
    return account(identity).fingerprint();
  }

  private Account account(Identity identity) {
    requireSetUp();
    SecretSource source =
        Objects.requireNonNullElseGet(options.apiKey(), () -> Secret.fromEnv(keyVariable()));
    return new Account(provider, source, identity, options.requestTimeout());
  }

  private String keyVariable() {
    return provider.variables() + "API_KEY";
  }

  private void requireSetUp() {
    if (closed) {
      throw new SandboxException(Code.HALTED, "This provider is closed. Build a new one.");
    }
    if (options.apiKey() == null && System.getenv().getOrDefault(keyVariable(), "").isBlank()) {
      throw new SandboxException(
          Code.BACKEND_UNAVAILABLE,
          "There is no API key for %s. Set %s, or give apiKey() a source."
              .formatted(provider.name(), keyVariable()));
    }
  }

  @Override
  public void close() {
    closed = true;
    reaper.close();
    deployment.transport().close();
  }
}
