package dev.cordon.sandbox.core.internal.lifecycle;

import dev.cordon.sandbox.core.internal.backend.Machine;
import dev.cordon.sandbox.core.internal.channel.Message;
import dev.cordon.sandbox.core.internal.guest.Supervisor;
import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.BooleanSupplier;
import java.util.function.Supplier;

/**
 * Stops a machine and starts it again. The supervisor first comes to rest, and from then on the
 * channel holds back what is sent.
 *
 * <p>A machine with nothing to do dozes, since even an idle gVisor uses CPU, and the first frame
 * for it wakes it. One that is paused or being saved stays still until it is let go.
 */
final class Sleep {
  private enum State {
    AWAKE,
    /** Nothing may wake it but the thread that has the turn. */
    HELD,
    DOZING,
    PAUSED
  }

  private final Supervisor supervisor;
  private final Heartbeat heartbeat;
  private final Supplier<Machine> machine;
  private final Supplier<Optional<Duration>> lifetime;
  // For changes that wait on the machine. The monitor guards the state, and is never held for long.
  private final ReentrantLock turn = new ReentrantLock();
  private State state = State.AWAKE;
  private boolean wanted;

  Sleep(
      Supervisor supervisor,
      Heartbeat heartbeat,
      Supplier<Machine> machine,
      Supplier<Optional<Duration>> lifetime) {
    this.supervisor = supervisor;
    this.heartbeat = heartbeat;
    this.machine = machine;
    this.lifetime = lifetime;
  }

  /** Lets the machine doze, if it can and still has nothing to do once it has come to rest. */
  void doze(BooleanSupplier hasNothingToDo) {
    if (!machine.get().canFreeze() || !turn.tryLock()) {
      return;
    }
    try {
      if (state() == State.AWAKE && hasNothingToDo.getAsBoolean()) {
        hold();
        boolean still = hasNothingToDo.getAsBoolean();
        if (still) {
          machine.get().freeze(false);
        }
        settle(still ? State.DOZING : State.AWAKE);
      }
    } finally {
      turn.unlock();
    }
  }

  /** Returns false if it was paused already. */
  boolean pause() {
    return inTurn(
        () -> {
          if (state() == State.PAUSED) {
            return false;
          }
          supervisor.setPaused(true);
          hold();
          machine.get().freeze(true);
          settle(State.PAUSED);
          return true;
        });
  }

  /** Returns false if it was not paused. */
  boolean resume() {
    return inTurn(
        () -> {
          if (state() != State.PAUSED) {
            return false;
          }
          settle(State.AWAKE);
          supervisor.setPaused(false);
          return true;
        });
  }

  /** Does something while no byte is in flight, and leaves a paused machine paused. */
  <T> T whileStill(Supplier<T> action) {
    return inTurn(
        () -> {
          State after = hold() == State.PAUSED ? State.PAUSED : State.AWAKE;
          try {
            return action.get();
          } finally {
            settle(after);
          }
        });
  }

  private <T> T inTurn(Supplier<T> change) {
    turn.lock();
    try {
      return change.get();
    } finally {
      turn.unlock();
    }
  }

  private synchronized State state() {
    return state;
  }

  private State hold() {
    State before;
    synchronized (this) {
      before = state;
      state = State.HELD;
    }
    if (before == State.AWAKE) {
      heartbeat.suspend();
      supervisor.rest(this::frameIsWaiting);
    }
    return before;
  }

  private synchronized void frameIsWaiting() {
    if (state != State.AWAKE) {
      wanted = true;
    }
    if (state == State.DOZING) {
      settle(State.AWAKE);
    }
  }

  private synchronized void settle(State next) {
    state = next == State.DOZING && wanted ? State.AWAKE : next;
    if (state == State.AWAKE) {
      wanted = false;
      machine.get().thaw();
      Message wake = Message.of("wake");
      // An extension that was held back might be read only after the old deadline had been noticed.
      lifetime.get().ifPresent(left -> wake.with("lifetime", left.toMillis()));
      supervisor.wake(wake);
      heartbeat.start();
    }
  }
}
