package dev.cordon.sandbox.core.internal.machine;

import dev.cordon.sandbox.Capabilities;
import dev.cordon.sandbox.SandboxException;
import dev.cordon.sandbox.SandboxSpec;
import dev.cordon.sandbox.core.internal.backend.RuntimeDriver;
import dev.cordon.sandbox.core.internal.engine.Launcher;
import dev.cordon.sandbox.core.internal.engine.Platform;
import dev.cordon.sandbox.core.internal.engine.Settings;
import dev.cordon.sandbox.core.internal.engine.Workload;
import dev.cordon.sandbox.core.spi.Driver;
import dev.cordon.sandbox.internal.store.ListedFiles;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;

/** Makes workloads of a driver's machines, and keeps its pools. */
public final class MachineLauncher implements Launcher {
  private final Driver driver;
  private final Platform platform;
  private final List<WarmPool> pools;

  public MachineLauncher(Driver driver, List<PoolPlan> plans, Settings settings) {
    this.driver = driver;
    platform = settings.platform();
    try {
      driver.ownFolders().forEach(ListedFiles::add);
    } catch (SandboxException e) {
      // The backend cannot run here, as its capabilities will say.
    }
    pools = plans.stream().map(plan -> new WarmPool(driver, plan, settings)).toList();
  }

  @Override
  public Capabilities capabilities() {
    return driver.capabilities();
  }

  /** Returns whether its machines are language runtimes, which have no shell. */
  public boolean isRuntime() {
    return driver instanceof RuntimeDriver;
  }

  @Override
  public void check() {
    driver.check();
  }

  @Override
  public Supplier<Workload> prepare(SandboxSpec spec, boolean mayUsePool) {
    if (driver instanceof RuntimeDriver runtime) {
      runtime.requireFit(spec);
    }
    List<WarmPool> fitting = pools.stream().filter(pool -> mayUsePool && pool.fits(spec)).toList();
    // Asked now, since it may wait on a secret source.
    Object payer = fitting.isEmpty() ? "" : driver.payer(spec.identity());
    return () -> {
      for (WarmPool pool : fitting) {
        Optional<MachineWorkload> taken = pool.take(payer);
        if (taken.isPresent()) {
          return taken.get();
        }
      }
      return new MachineWorkload(driver, spec, platform);
    };
  }

  @Override
  public void fillPools() {
    pools.forEach(WarmPool::fill);
  }

  @Override
  public int pooled() {
    return pools.stream().mapToInt(WarmPool::size).sum();
  }

  @Override
  public CompletableFuture<?> emptyPools() {
    return CompletableFuture.allOf(
        pools.stream().map(WarmPool::close).toArray(CompletableFuture<?>[]::new));
  }

  @Override
  public void close() {
    driver.close();
  }
}
