package dev.cordon.sandbox.core.internal.machine;

import dev.cordon.sandbox.core.internal.backend.Freezable;
import dev.cordon.sandbox.core.internal.channel.Kind;
import dev.cordon.sandbox.core.internal.channel.Message;
import dev.cordon.sandbox.core.internal.guest.Supervisor;
import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.locks.LockSupport;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.BooleanSupplier;
import java.util.function.Supplier;

/**
 * Freezes a machine and thaws it. The supervisor first quiesces, and from then on the channel holds
 * back what is sent.
 *
 * <p>An idle machine is frozen, since even an idle gVisor uses CPU, and the first frame for it
 * thaws it. One that is paused or being saved stays still until it is let go.
 */
final class Freezer {
  private enum Hold {
    NONE,
    /** Nothing may wake it but the thread that has the turn. */
    HELD,
    IDLE,
    PAUSED
  }

  private final Supervisor supervisor;
  private final Heartbeat heartbeat;
  private final Supplier<Freezable> machine;
  private final Supplier<Optional<Duration>> lifetime;
  // For changes that wait on the machine. The monitor guards the state, and is never held for long.
  private final ReentrantLock turn = new ReentrantLock();
  private Hold state = Hold.NONE;
  private boolean wanted;

  Freezer(
      Supervisor supervisor,
      Heartbeat heartbeat,
      Supplier<Freezable> machine,
      Supplier<Optional<Duration>> lifetime) {
    this.supervisor = supervisor;
    this.heartbeat = heartbeat;
    this.machine = machine;
    this.lifetime = lifetime;
  }

  /** Freezes the machine, if it still has nothing to do once it has quiesced. */
  void freezeIfIdle(BooleanSupplier hasNothingToDo) {
    if (!turn.tryLock()) {
      return;
    }
    try {
      if (state() == Hold.NONE && hasNothingToDo.getAsBoolean()) {
        hold();
        boolean still = hasNothingToDo.getAsBoolean();
        if (still) {
          machine.get().freeze(false);
        }
        settle(still ? Hold.IDLE : Hold.NONE);
      }
    } finally {
      turn.unlock();
    }
  }

  void pause() {
    inTurn(
        () -> {
          hold();
          machine.get().freeze(true);
          return settle(Hold.PAUSED);
        });
  }

  /** Does nothing unless the machine is paused. */
  void resume() {
    inTurn(() -> state() == Hold.PAUSED ? settle(Hold.NONE) : state());
  }

  /** Does something while no byte is in flight, and leaves a paused machine paused. */
  <T> T whileQuiescent(Supplier<T> action) {
    return inTurn(
        () -> {
          Hold after = hold() == Hold.PAUSED ? Hold.PAUSED : Hold.NONE;
          try {
            return action.get();
          } finally {
            settle(after);
          }
        });
  }

  /** Puts a request to the supervisor, unless that would wake it or have to wait for a resume. */
  Optional<Message> askIfAwake(Message request) {
    // Whoever has the turn for long has left this state.
    while (state() == Hold.NONE) {
      if (turn.tryLock()) {
        try {
          // Once it is sent, it is answered before any request to quiesce.
          return state() == Hold.NONE
              ? Optional.of(supervisor.call(request, turn::unlock))
              : Optional.empty();
        } finally {
          if (turn.isHeldByCurrentThread()) {
            turn.unlock();
          }
        }
      }
      LockSupport.parkNanos(1_000_000);
    }
    return Optional.empty();
  }

  private <T> T inTurn(Supplier<T> change) {
    turn.lock();
    try {
      return change.get();
    } finally {
      turn.unlock();
    }
  }

  private synchronized Hold state() {
    return state;
  }

  private Hold hold() {
    Hold before;
    synchronized (this) {
      before = state;
      state = Hold.HELD;
    }
    if (before == Hold.NONE) {
      heartbeat.suspend();
      supervisor.quiesce(this::frameIsWaiting);
    }
    return before;
  }

  private synchronized void frameIsWaiting() {
    if (state != Hold.NONE) {
      wanted = true;
    }
    if (state == Hold.IDLE) {
      settle(Hold.NONE);
    }
  }

  private synchronized Hold settle(Hold next) {
    state = next == Hold.IDLE && wanted ? Hold.NONE : next;
    if (state == Hold.NONE) {
      wanted = false;
      machine.get().thaw();
      Message wake = Message.of(Kind.WAKE);
      // An extension that was held back might be read only after the old deadline had been noticed.
      lifetime.get().ifPresent(left -> wake.with("lifetime", left.toMillis()));
      supervisor.wake(wake);
      heartbeat.start();
    }
    return state;
  }
}
