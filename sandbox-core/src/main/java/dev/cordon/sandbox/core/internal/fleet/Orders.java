package dev.cordon.sandbox.core.internal.fleet;

import dev.cordon.sandbox.Limit;
import dev.cordon.sandbox.Selector;
import dev.cordon.sandbox.TeardownReport;
import dev.cordon.sandbox.TeardownReport.Check;
import dev.cordon.sandbox.TeardownReport.Reason;
import dev.cordon.sandbox.core.internal.Threads;
import dev.cordon.sandbox.core.internal.engine.EndCause;
import dev.cordon.sandbox.core.internal.store.Records;
import dev.cordon.sandbox.core.internal.store.Records.Entry;
import dev.cordon.sandbox.core.internal.store.Replica;
import dev.cordon.sandbox.core.internal.time.Scheduler;
import dev.cordon.sandbox.internal.Text;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Asks other providers to end sessions, and answers when they ask. An order names seats, so one
 * that is read late ends no session that opened after it. The answer is a record of its own, so an
 * operator needs no lease and no mailbox.
 */
final class Orders {
  record Order(String id, List<Long> seats, String explanation) {}

  record Answer(long at, List<Report> reports) {}

  /** A {@link TeardownReport}. */
  record Report(
      String id,
      String reason,
      @Nullable String limit,
      String explanation,
      Map<String, String> failures,
      long lifetimeNanos,
      long cpuNanos,
      long peakMemory,
      long bytesSent,
      long bytesReceived) {
    static Report of(TeardownReport report) {
      Map<String, String> failures = new TreeMap<>();
      report.failures().forEach((check, found) -> failures.put(check.name(), found));
      return new Report(
          report.sessionId(),
          report.reason().name(),
          report.limit().map(Limit::name).orElse(null),
          report.explanation(),
          failures,
          report.lifetime().toNanos(),
          report.cpuTime().toNanos(),
          report.peakMemory(),
          report.bytesSent(),
          report.bytesReceived());
    }

    TeardownReport report() {
      TeardownReport.Builder report =
          TeardownReport.builder(
                  id, Json.constant(Reason.class, reason).orElse(Reason.DESTROYED), explanation)
              .lifetime(Duration.ofNanos(lifetimeNanos))
              .cpuTime(Duration.ofNanos(cpuNanos))
              .peakMemory(peakMemory)
              .bytesSent(bytesSent)
              .bytesReceived(bytesReceived);
      Json.constant(Limit.class, limit).ifPresent(report::limit);
      failures.forEach(
          (check, found) ->
              report.failure(Json.constant(Check.class, check).orElse(Check.STATE_REMOVED), found));
      return report.build();
    }
  }

  /** An order that has been sent. */
  record Sent(Order order, Roster.Page to, List<String> sessions) {}

  private static final Logger LOG = LoggerFactory.getLogger(Orders.class);
  private static final String TOPIC = "destroy";
  private static final String ANSWERS = "answers";
  private static final Duration BETWEEN_LOOKS = Duration.ofMillis(50);
  // A little more than a teardown may take.
  private static final Duration LONGEST_WAIT = Duration.ofSeconds(35);
  private static final Duration KEPT = Duration.ofMinutes(1);

  private final Replica replica;
  private final Records records;
  private final Roster roster;
  private final Scheduler clock;
  // A halt can end a session before the order comes that asks for its report.
  private final Map<Seat, Long> endedAt = new ConcurrentHashMap<>();
  private final Set<CompletableFuture<?>> answering = ConcurrentHashMap.newKeySet();

  Orders(Replica replica, Roster roster, Scheduler clock) {
    this.replica = replica;
    this.roster = roster;
    this.clock = clock;
    records = replica.store().records();
    replica.onMail(TOPIC, this::obey);
  }

  /**
   * Orders the end of what a selector picks on these pages, of which several may be one provider's.
   * Returns the orders to wait for. A provider whose lease has lapsed finds its own if it wakes.
   */
  List<Sent> send(List<Roster.Page> pages, Selector selector, String explanation)
      throws IOException {
    Set<String> alive = replica.alive();
    List<Sent> sent = new ArrayList<>();
    for (List<Roster.Page> editions :
        pages.stream().collect(Collectors.groupingBy(Roster.Page::replica)).values()) {
      List<Roster.Row> rows =
          editions.stream()
              .flatMap(page -> page.rows().stream())
              .filter(row -> row.isPickedBy(selector))
              .toList();
      if (!rows.isEmpty()) {
        Roster.Page to = editions.get(0);
        List<Long> seats = rows.stream().map(Roster.Row::seat).distinct().toList();
        Order order = new Order(UUID.randomUUID().toString(), seats, explanation);
        replica.send(to.replica(), TOPIC, Json.write(order));
        if (alive.contains(to.replica())) {
          sent.add(
              new Sent(
                  order,
                  to,
                  rows.stream().flatMap(row -> Stream.ofNullable(row.id())).distinct().toList()));
        }
      }
    }
    return sent;
  }

  /** Returns the reports. Where a provider gave none in time, they say so. */
  List<TeardownReport> await(List<Sent> orders) {
    List<CompletableFuture<List<TeardownReport>>> answers = new ArrayList<>();
    for (Sent sent : orders) {
      CompletableFuture<List<TeardownReport>> answer = new CompletableFuture<>();
      answers.add(answer);
      Threads.POOL.execute(() -> watch(sent, answer));
    }
    Threads.settle(
        CompletableFuture.allOf(answers.toArray(CompletableFuture<?>[]::new)), LONGEST_WAIT);
    List<TeardownReport> reports = new ArrayList<>();
    for (int i = 0; i < orders.size(); i++) {
      answers.get(i).complete(unanswered(orders.get(i)));
      reports.addAll(answers.get(i).join());
    }
    return reports;
  }

  private void watch(Sent sent, CompletableFuture<List<TeardownReport>> result) {
    while (!Threads.settle(result, BETWEEN_LOOKS)) {
      try {
        // Read first, since a provider may answer and then leave.
        boolean alive = replica.isAlive(sent.to().replica());
        Optional<Entry> answer = records.read(ANSWERS + "/" + sent.order().id());
        if (answer.isPresent()) {
          List<Report> reports = Json.read(answer.get(), Answer.class).reports();
          try {
            records.delete(answer.get().key(), answer.get().revision());
          } finally {
            result.complete(reports.stream().map(Report::report).toList());
          }
        } else if (!alive) {
          result.complete(unanswered(sent));
        }
      } catch (IOException e) {
        LOG.debug("An answer could not be read, and is looked for again", e);
      }
    }
  }

  private static List<TeardownReport> unanswered(Sent sent) {
    String why = "Its JVM, " + Text.printable(sent.to().jvm()) + ", did not answer.";
    List<TeardownReport> reports = new ArrayList<>();
    for (String session : sent.sessions()) {
      TeardownReport.Builder report =
          TeardownReport.builder(session, Reason.DESTROYED, sent.order().explanation() + " " + why);
      Stream.of(Check.values()).forEach(check -> report.failure(check, "Not checked. " + why));
      reports.add(report.build());
    }
    return reports;
  }

  @SuppressWarnings("CollectionUndefinedEquality") // Futures are compared by identity.
  private void obey(byte[] mail) {
    CompletableFuture<?> answered =
        CompletableFuture.runAsync(
            () -> {
              try {
                answer(Json.read(mail, Order.class));
              } catch (IOException e) {
                LOG.warn("An order to end sessions could not be answered. {}", e.toString());
              }
            },
            Threads.POOL);
    answering.add(answered);
    Threads.whenDone(answered, () -> answering.remove(answered));
  }

  private void answer(Order order) throws IOException {
    Set<Long> named = Set.copyOf(order.seats());
    List<Seat> seats =
        Stream.concat(roster.own().stream(), List.copyOf(endedAt.keySet()).stream())
            .filter(seat -> named.contains(seat.number))
            .distinct()
            .toList();
    seats.forEach(seat -> seat.end(EndCause.of(Reason.DESTROYED, order.explanation())));
    List<Report> reports = reportsOf(seats).stream().map(Report::of).toList();
    records.put(
        ANSWERS + "/" + order.id(), Json.write(new Answer(records.now().toEpochMilli(), reports)));
  }

  /** Waits for the teardowns of seats of this provider that have been ended. */
  List<TeardownReport> reportsOf(List<Seat> seats) {
    long start = clock.nanoTime();
    return seats.stream()
        .flatMap(seat -> seat.member().stream())
        .map(session -> session.awaitTeardown(clock.since(start)))
        .toList();
  }

  void remember(Seat seat) {
    if (seat.wasEnded()) {
      endedAt.put(seat, clock.nanoTime());
    }
  }

  void forgetOld() {
    endedAt.values().removeIf(time -> clock.since(time).compareTo(KEPT) > 0);
  }

  /** Removes the answers that nobody waited for. */
  void sweep() throws IOException {
    long before = records.now().minus(KEPT).toEpochMilli();
    for (Entry answer : records.list(ANSWERS)) {
      if (Json.readIfKnown(answer, Answer.class).filter(it -> it.at() < before).isPresent()) {
        records.delete(answer.key(), answer.revision());
      }
    }
  }

  /** Answers what has been asked. A program often exits as soon as its session is ended. */
  void close(Duration patience) throws IOException {
    replica.readMail();
    Threads.settle(
        CompletableFuture.allOf(answering.toArray(CompletableFuture<?>[]::new)), patience);
  }
}
