package dev.cordon.sandbox.core.internal.fleet;

import dev.cordon.sandbox.AuditEvent;
import dev.cordon.sandbox.SandboxException;
import dev.cordon.sandbox.Selector;
import dev.cordon.sandbox.TeardownReport;
import dev.cordon.sandbox.TeardownReport.Reason;
import dev.cordon.sandbox.core.internal.engine.EndCause;
import dev.cordon.sandbox.core.internal.store.Records.Entry;
import dev.cordon.sandbox.core.internal.store.Replica;
import dev.cordon.sandbox.core.internal.time.Scheduler;
import dev.cordon.sandbox.internal.Require;
import dev.cordon.sandbox.internal.Text;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;

/** Lists, destroys and halts across the fleet, for a provider or for an operator's command. */
public final class Control {
  private static final Duration LONGEST = StoreCalls.LONGEST;

  final Roster roster;
  final Halts halts;
  final Orders orders;
  final StoreCalls calls;

  private final Replica replica;
  private final Journal journal;
  private final Scheduler clock;

  /** The replica need not have joined. */
  public Control(Replica replica, Journal journal, Scheduler clock) {
    this.replica = replica;
    this.journal = journal;
    this.clock = clock;
    roster = new Roster(replica);
    halts = new Halts(replica.store().records());
    orders = new Orders(replica, roster, clock);
    calls = new StoreCalls(replica.store());
  }

  /** Lists the sessions of every provider whose lease runs, oldest first. */
  public List<Listed> list(Selector selector) {
    Require.given(selector, "A selector");
    List<Listed> all = calls.get("list the sessions", LONGEST, this::listOthers);
    for (Seat seat : roster.own()) {
      seat.info().ifPresent(info -> all.add(new Listed(info, seat.since, Roster.thisJvm())));
    }
    return all.stream()
        .filter(session -> selector.picks(session.info()))
        .sorted(Comparator.comparing(Listed::since))
        .toList();
  }

  private List<Listed> listOthers() throws IOException {
    Set<String> alive = replica.alive();
    List<Listed> all = new ArrayList<>();
    for (Roster.Page page : roster.others()) {
      for (Roster.Row row : alive.contains(page.replica()) ? page.rows() : List.<Roster.Row>of()) {
        row.info()
            .ifPresent(info -> all.add(new Listed(info, Instant.parse(row.since()), page.jvm())));
      }
    }
    return all;
  }

  public List<Halt> halts() {
    return calls.get("read the halts", LONGEST, halts::all);
  }

  public List<TeardownReport> destroy(Selector selector, Asker asker) {
    String why = (asker.isOperator() ? "An operator" : "The application") + " destroyed it.";
    List<Seat> own = endOwn(selector, why);
    if (selector.namesAnId() && !own.isEmpty()) {
      return orders.reportsOf(own);
    }
    return spread(
        AuditEvent.Type.DESTROY_REQUESTED,
        selector,
        asker,
        own,
        () -> order(List.of(), selector, why));
  }

  public List<TeardownReport> halt(Selector selector, Asker asker) {
    Halt halt = new Halt(Require.given(selector, "A selector"), asker, clock.instant());
    halts.add(halt);
    return spread(
        AuditEvent.Type.HALT_SET,
        selector,
        asker,
        endOwn(selector, halt.explanation()),
        () -> {
          // Before, for those that hear of the halt at once. After, for those that just got in.
          List<Roster.Page> before;
          try {
            before = roster.readable(new ArrayList<>());
          } finally {
            halts.send();
          }
          return order(before, selector, halt.explanation());
        });
  }

  /** A provider whose page cannot be read fails this, once all the others have their orders. */
  private List<Orders.Sent> order(List<Roster.Page> before, Selector selector, String why)
      throws IOException {
    List<IOException> unreadable = new ArrayList<>();
    List<Roster.Page> pages = new ArrayList<>(before);
    pages.addAll(roster.readable(unreadable));
    List<Orders.Sent> sent = orders.send(pages, selector, why);
    if (!unreadable.isEmpty()) {
      throw unreadable.get(0);
    }
    return sent;
  }

  private List<Seat> endOwn(Selector selector, String why) {
    List<Seat> own = roster.own(Require.given(selector, "A selector"));
    own.forEach(seat -> seat.end(EndCause.of(Reason.DESTROYED, why)));
    return own;
  }

  /**
   * Ending comes before recording, since a sink that fails or hangs must not keep anything alive.
   */
  private List<TeardownReport> spread(
      AuditEvent.Type type,
      Selector selector,
      Asker asker,
      List<Seat> own,
      StoreCalls.Call<List<Orders.Sent>> send) {
    List<Orders.Sent> sent;
    try {
      sent = calls.get("reach the fleet", LONGEST, send);
    } catch (SandboxException unreached) {
      orders.reportsOf(own);
      boolean isHalt = type == AuditEvent.Type.HALT_SET;
      if (isHalt && halts.isSent(selector)) {
        journal.tryTo(() -> record(type, selector, asker));
        throw new SandboxException(
            unreached.code(),
            "The halt is in force, but its teardowns are not confirmed. " + unreached.getMessage(),
            unreached);
      }
      // Some of a destroy's orders may have gone out.
      journal.tryTo(
          isHalt
              ? () -> journal.record(type, asker, selector)
              : () -> record(type, selector, asker));
      throw asker.isOperator() ? unreached : onlyHere(unreached, type, own);
    }
    Runnable recording = () -> record(type, selector, asker);
    if (asker.isOperator()) {
      try {
        recording.run();
      } catch (SandboxException e) {
        throw new SandboxException(
            e.code(), "It is in force, but was not fully recorded. " + e.getMessage(), e);
      }
    } else {
      journal.tryTo(recording);
    }
    List<TeardownReport> elsewhere = orders.await(sent);
    return Stream.concat(orders.reportsOf(own).stream(), elsewhere.stream()).toList();
  }

  private static SandboxException onlyHere(
      SandboxException unreached, AuditEvent.Type type, List<Seat> own) {
    return new SandboxException(
        unreached.code(),
        "This provider ended %s of its own, and the others may not have been reached. %s %s"
            .formatted(
                Text.count(own.size(), "session"),
                unreached.getMessage(),
                type == AuditEvent.Type.HALT_SET
                    ? "The halt holds here, and is passed on once the store is back."
                    : "Try again."),
        unreached);
  }

  private void record(AuditEvent.Type type, Selector selector, Asker asker) {
    // An application may destroy so often that it would push the operators' events out.
    if (asker.isOperator() || type != AuditEvent.Type.DESTROY_REQUESTED) {
      journal.keep(type, asker, selector, calls);
    } else {
      journal.record(type, asker, selector);
    }
  }

  /** Lifts a halt only once that has been recorded. */
  public boolean release(Selector selector, Asker asker) {
    Require.given(selector, "A selector");
    String doing = "release the halt";
    Optional<Entry> halt = calls.get(doing, LONGEST, () -> halts.find(selector));
    if (halt.isPresent()) {
      record(AuditEvent.Type.HALT_RELEASED, selector, asker);
      calls.run(doing, LONGEST, () -> halts.remove(halt.get()));
    }
    return halt.isPresent();
  }
}
