package dev.cordon.sandbox.core.internal.fleet;

import dev.cordon.sandbox.Identity;
import dev.cordon.sandbox.SandboxException;
import dev.cordon.sandbox.SandboxException.Code;
import dev.cordon.sandbox.SandboxSession;
import dev.cordon.sandbox.Selector;
import dev.cordon.sandbox.TeardownReport;
import dev.cordon.sandbox.TeardownReport.Reason;
import dev.cordon.sandbox.core.internal.Threads;
import dev.cordon.sandbox.core.internal.engine.EndCause;
import dev.cordon.sandbox.core.internal.engine.QuotaLimit;
import dev.cordon.sandbox.core.internal.store.Replica;
import dev.cordon.sandbox.core.internal.store.Turn;
import dev.cordon.sandbox.core.internal.time.Alarm;
import dev.cordon.sandbox.core.internal.time.Scheduler;
import dev.cordon.sandbox.internal.Text;
import java.io.IOException;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Supplier;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * One provider's part in the fleet: it lets sessions in, shows them to the others, and ends them
 * when a halt or a quota says so.
 *
 * <p>An open puts its seat on the roster and then reads the halts. A halt is written, and then its
 * author reads the roster. So one of the two sees the other.
 *
 * <p>Reading the halts and writing each record have timers of their own, so that a slow or failing
 * write delays nothing else. {@link #enforce} does no I/O, so a store that hangs delays no cut.
 */
public final class Fleet {
  private static final Logger LOG = LoggerFactory.getLogger(Fleet.class);
  private static final Duration SHORTEST_GRACE = Duration.ofSeconds(30);
  // What is not written in this time is left to the timer.
  private static final Duration FOR_NEWS = Duration.ofSeconds(2);
  private static final Duration FOR_CLOSING = Duration.ofSeconds(5);
  private static final Duration BETWEEN_VERIFYING = Duration.ofSeconds(2);
  private static final int LEASES_UNTIL_SWEPT = 6;

  private final Replica replica;
  private final Scheduler clock;
  private final Control control;
  private final Roster roster;
  private final SessionQuotas sessionQuotas;
  private final List<TimeMeter> meters;
  private final Duration grace;
  private final Alarm nextEnforcing;
  private final Alarm nextSending;
  private final Turn joining = new Turn();
  // Polls are counted in place of time, which also passes for a JVM that is frozen.
  private final AtomicLong missedPolls = new AtomicLong();
  private volatile boolean joined;

  public Fleet(Replica replica, List<QuotaLimit> quotas, Journal journal, Scheduler clock) {
    this.replica = replica;
    this.clock = clock;
    control = new Control(replica, journal, clock);
    roster = control.roster;
    sessionQuotas = new SessionQuotas(quotas, replica, roster);
    meters = TimeMeter.of(quotas, replica.store().records(), clock);
    grace = Collections.max(List.of(SHORTEST_GRACE, replica.store().lease()));
    nextEnforcing = new Alarm(clock);
    nextSending = new Alarm(clock);
    replica.atEachPoll(this::hearHalts);
    replica.atEachPoll(roster::publish);
    meters.forEach(meter -> replica.atEachPoll(meter::reportIfDue));
    replica.repeat(BETWEEN_VERIFYING, BETWEEN_VERIFYING, roster::verify);
    replica.repeat(Replica.POLL, replica.store().lease().multipliedBy(3), this::sweep);
    Threads.POOL.execute(Halts::warmUp);
  }

  public Control control() {
    return control;
  }

  /** Makes a session if the halts and the quotas let it in. It must later be {@link #ended}. */
  public <M extends Member> M admit(Identity identity, Supplier<M> maker) {
    Seat seat = roster.add(identity, clock.instant());
    try {
      control.calls.run("open a session", StoreCalls.LONGEST, () -> admit(seat));
      M session = maker.get();
      metersOf(seat).forEach(meter -> meter.start(seat));
      seat.fill(session);
      return session;
    } catch (RuntimeException | Error e) {
      roster.remove(seat);
      if (seat.admitted) {
        tell(roster::publish);
      }
      throw e;
    }
  }

  private void requireLeaseAndNoHalt(Identity identity) throws IOException {
    joining.take(
        () -> {
          if (!joined) {
            replica.join();
            nextEnforcing.set(Replica.POLL, this::enforce);
            joined = true;
          }
        });
    replica.renewIfLate();
    refuseIfHalted(identity);
  }

  private void admit(Seat seat) throws IOException {
    requireLeaseAndNoHalt(seat.identity);
    for (TimeMeter meter : metersOf(seat)) {
      meter.requireRoom();
    }
    sessionQuotas.admit(seat);
    refuseIfHalted(seat.identity);
  }

  /** It also takes or renews the lease, and so gives up on a store where only the writes hang. */
  public void requireNoHalt(Identity identity) {
    control.calls.run("open a session", StoreCalls.LONGEST, () -> requireLeaseAndNoHalt(identity));
  }

  private void refuseIfHalted(Identity identity) throws IOException {
    for (Halt halt : control.halts.all()) {
      if (halt.selector().matches(identity)) {
        throw Halt.refusal(halt.selector());
      }
    }
  }

  private List<TimeMeter> metersOf(Seat seat) {
    return meters.stream().filter(meter -> meter.covers(seat)).toList();
  }

  /** Shows the others that a session runs, before its caller can tell them so. */
  public void opened(String id) {
    tell(roster::publish);
    roster.own(Selector.id(id)).forEach(Seat::recordWarnings);
  }

  /** Frees the place of a session whose sandbox is gone. */
  public void ended(Member session) {
    for (Seat seat : roster.own()) {
      if (seat.member().filter(session::equals).isPresent()) {
        control.orders.remember(seat);
        roster.remove(seat);
        metersOf(seat).forEach(meter -> meter.stop(seat));
        tell(
            () -> {
              roster.publish();
              for (TimeMeter meter : metersOf(seat)) {
                meter.report(true);
              }
            });
      }
    }
  }

  private void tell(Replica.Duty news) {
    try {
      control.calls.run("tell the fleet", FOR_NEWS, news);
    } catch (SandboxException e) {
      LOG.debug("The fleet is told later", e);
    }
  }

  /** Halts the fleet, and goes on trying to if the store is down. */
  public List<TeardownReport> halt(Selector selector) {
    try {
      return control.halt(selector, Asker.application());
    } catch (SandboxException e) {
      if (e.code() == Code.STORE_UNAVAILABLE) {
        passHaltsOn();
      }
      throw e;
    }
  }

  private void passHaltsOn() {
    nextSending.set(
        Replica.POLL,
        () -> {
          try {
            control.halts.send();
          } catch (IOException e) {
            passHaltsOn();
          }
        });
  }

  private void hearHalts() throws IOException {
    // Taken first, or a halt that is released meanwhile could end a session that came after it.
    List<Seat> seats = roster.own();
    for (Halt halt : seats.isEmpty() ? List.<Halt>of() : control.halts.all()) {
      EndCause cause = EndCause.of(Reason.DESTROYED, halt.explanation());
      seats.stream()
          .filter(seat -> seat.isPickedBy(halt.selector()))
          .forEach(seat -> seat.end(cause));
    }
    // A store that can be read and not written takes no halt, and no longer lists these sessions.
    if (replica.holdsLease()) {
      missedPolls.set(0);
    }
  }

  private void enforce() {
    nextEnforcing.set(Replica.POLL, this::enforce);
    List<Seat> seats = roster.own().stream().filter(seat -> seat.member().isPresent()).toList();
    long missed = missedPolls.updateAndGet(before -> seats.isEmpty() ? 0 : before + 1);
    if (Replica.POLL.multipliedBy(missed).compareTo(grace) > 0) {
      EndCause cause =
          EndCause.of(
              Reason.STORE_LOST,
              "The store could not be read or written for "
                  + Text.duration(grace)
                  + ", so a halt could not have been heard.");
      seats.forEach(seat -> seat.end(cause));
    }
    meters.forEach(TimeMeter::enforce);
    control.orders.forgetOld();
    for (Seat seat : seats) {
      if (!seat.warnings.isEmpty()
          && seat.info().orElseThrow().state() != SandboxSession.State.OPENING) {
        clock.execute(seat::recordWarnings);
      }
    }
  }

  private void sweep() throws IOException {
    replica.sweep(replica.store().lease().multipliedBy(LEASES_UNTIL_SWEPT));
    roster.sweep();
    control.orders.sweep();
    TimeMeter.sweep(replica.store().records());
  }

  /** Leaves the roster, once this provider's sessions have ended. */
  public void close() {
    nextEnforcing.stop();
    nextSending.stop();
    try {
      control.calls.run(
          "leave the fleet",
          FOR_CLOSING,
          () -> {
            control.halts.send();
            if (joined) {
              roster.publish();
              for (TimeMeter meter : meters) {
                meter.reportIfDue();
              }
              control.orders.close(FOR_NEWS);
              roster.close();
            }
          });
    } catch (SandboxException e) {
      LOG.warn("{}", e.getMessage());
    }
  }
}
