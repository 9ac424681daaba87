package dev.cordon.sandbox.boot;

import dev.cordon.sandbox.SandboxProvider;
import java.time.Duration;
import org.springframework.context.ApplicationContext;
import org.springframework.context.ApplicationListener;
import org.springframework.context.SmartLifecycle;
import org.springframework.context.event.ContextClosedEvent;

/**
 * Drains the provider as the context closes: after the web server, message listeners and executors
 * have finished their work, and before any bean is destroyed.
 */
final class DrainAtShutdown implements SmartLifecycle, ApplicationListener<ContextClosedEvent> {
  // Executors stop in the phase Integer.MAX_VALUE / 2, and beans that name no phase in 0.
  private static final int PHASE = 1024;

  private final ApplicationContext context;
  private final SandboxProvider provider;
  private final Duration patience;
  private volatile boolean closing;
  private volatile boolean drained;

  DrainAtShutdown(ApplicationContext context, SandboxProvider provider, Duration patience) {
    this.context = context;
    this.provider = provider;
    this.patience = patience;
  }

  @Override
  public void onApplicationEvent(ContextClosedEvent event) {
    // A child's event, such as that of a management server, comes here too.
    if (event.getApplicationContext().equals(context)) {
      closing = true;
    }
  }

  @Override
  public boolean supportsAsyncExecution() {
    return false;
  }

  @Override
  public void start() {}

  /** A drain is for good, and a context that is only stopped or paused may start again. */
  @Override
  public void stop() {
    // On Spring's own thread, so that its timeout for a phase cannot close the store under a save.
    if (closing) {
      provider.drain(patience);
      drained = true;
    }
  }

  @Override
  public boolean isRunning() {
    return !drained;
  }

  @Override
  public int getPhase() {
    return PHASE;
  }
}
