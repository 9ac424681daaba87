package dev.cordon.sandbox.testkit;

import static java.time.Duration.ofMillis;
import static java.time.Duration.ofMinutes;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowableOfType;

import dev.cordon.sandbox.Command;
import dev.cordon.sandbox.Limits;
import dev.cordon.sandbox.SandboxException;
import dev.cordon.sandbox.SandboxException.Code;
import dev.cordon.sandbox.SandboxSpec;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicReference;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.awaitility.Awaitility;
import org.junit.jupiter.api.AfterEach;

abstract class Fixture {
  final FakeSandboxes sandboxes = FakeSandboxes.create();
  final ManualClock clock = sandboxes.clock();
  final ExecutorService threads = Executors.newCachedThreadPool();

  @AfterEach
  final void stop() {
    sandboxes.close();
    threads.shutdownNow();
  }

  static SandboxSpec.Builder spec() {
    return SandboxSpec.builder().agent("test");
  }

  FakeSession open() {
    return open(spec());
  }

  FakeSession open(SandboxSpec.Builder spec) {
    return sandboxes.open(spec.build());
  }

  FakeSession open(Limits.Builder limits) {
    return open(spec().limits(limits.build()));
  }

  static Command command(String line) {
    return Command.shell(line).build();
  }

  /** Starts a call on another thread, and returns once it is blocked. */
  <T> Future<T> blocked(Callable<T> call) {
    AtomicReference<Thread> caller = new AtomicReference<>();
    Future<T> result =
        threads.submit(
            () -> {
              caller.set(Thread.currentThread());
              return call.call();
            });
    await(() -> caller.get() != null && caller.get().getState() == Thread.State.WAITING);
    return result;
  }

  static void await(Callable<Boolean> condition) {
    Awaitility.await().pollInterval(ofMillis(5)).atMost(ofMinutes(1)).until(condition);
  }

  static String refused(Code code, ThrowingCallable call) {
    SandboxException refusal = catchThrowableOfType(SandboxException.class, call);
    assertThat(refusal).isNotNull().extracting(SandboxException::code).isEqualTo(code);
    return refusal.getMessage();
  }
}
