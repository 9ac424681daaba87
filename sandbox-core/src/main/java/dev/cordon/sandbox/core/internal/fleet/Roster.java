package dev.cordon.sandbox.core.internal.fleet;

import dev.cordon.sandbox.Identity;
import dev.cordon.sandbox.SandboxSession;
import dev.cordon.sandbox.Selector;
import dev.cordon.sandbox.SessionInfo;
import dev.cordon.sandbox.core.internal.store.Records;
import dev.cordon.sandbox.core.internal.store.Records.Entry;
import dev.cordon.sandbox.core.internal.store.Replica;
import dev.cordon.sandbox.core.internal.store.Turn;
import java.io.IOException;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentSkipListMap;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;

/**
 * Who runs what. Each provider keeps one record of all its sessions, which only it writes and which
 * counts while its lease runs. So a write that fails is mended by the next.
 */
final class Roster {
  /** A seat. It has no id, state or expiry until its session exists. */
  record Row(
      long seat,
      Json.Who who,
      String since,
      @Nullable String id,
      @Nullable String state,
      @Nullable String expiresAt) {
    static Row of(Seat seat) {
      Optional<SessionInfo> info = seat.info();
      return new Row(
          seat.number,
          Json.Who.of(seat.identity),
          seat.since.toString(),
          info.map(SessionInfo::id).orElse(null),
          info.map(known -> known.state().name()).orElse(null),
          info.map(known -> known.expiresAt().toString()).orElse(null));
    }

    Optional<SessionInfo> info() {
      SandboxSession.State known =
          Json.constant(SandboxSession.State.class, state).orElse(SandboxSession.State.RUNNING);
      return id == null || expiresAt == null
          ? Optional.empty()
          : Optional.of(SessionInfo.of(id, who.identity(), known, Instant.parse(expiresAt)));
    }

    boolean isPickedBy(Selector selector) {
      return info().map(selector::picks).orElseGet(() -> selector.matches(who.identity()));
    }
  }

  /** One provider's record. Its edition grows with each write. */
  record Page(String replica, String jvm, long edition, List<Row> rows) {}

  private static final String FOLDER = "sessions";

  private final Replica replica;
  private final Records records;
  private final Map<Long, Seat> seats = new ConcurrentSkipListMap<>();
  private final AtomicLong numbers = new AtomicLong();
  private final Turn writing = new Turn();
  private long edition;
  private @Nullable List<Row> published = List.of();
  private boolean closed;

  Roster(Replica replica) {
    this.replica = replica;
    records = replica.store().records();
  }

  static String thisJvm() {
    Asker self = Asker.application();
    return self.host() + ":" + self.pid();
  }

  Seat add(Identity identity, Instant now) {
    Seat seat = new Seat(numbers.incrementAndGet(), identity, now);
    seats.put(seat.number, seat);
    return seat;
  }

  boolean remove(Seat seat) {
    return seats.remove(seat.number, seat);
  }

  /** Returns this provider's seats, oldest first. */
  List<Seat> own() {
    return List.copyOf(seats.values());
  }

  List<Seat> own(Selector selector) {
    return seats.values().stream().filter(seat -> seat.isPickedBy(selector)).toList();
  }

  /** Reads the pages of the other providers, whether or not their leases run. */
  List<Page> others() throws IOException {
    List<IOException> failures = new ArrayList<>();
    List<Page> pages = readable(failures);
    if (!failures.isEmpty()) {
      throw failures.get(0);
    }
    return pages;
  }

  /** The same, but adds a failure for each live provider whose page cannot be read, and goes on. */
  List<Page> readable(List<IOException> failures) throws IOException {
    List<Page> pages = new ArrayList<>();
    for (Entry entry : records.list(FOLDER)) {
      String owner = ownerOf(entry);
      try {
        if (!owner.equals(replica.id())) {
          pages.add(Json.read(entry, Page.class));
        }
      } catch (IOException unreadable) {
        if (replica.isAlive(owner)) {
          failures.add(unreadable);
        }
      }
    }
    return pages;
  }

  private static String ownerOf(Entry page) {
    return page.key().substring(FOLDER.length() + 1);
  }

  /** Runs a step that no write of this provider's page may come between. */
  void exclusively(Replica.Duty step) throws IOException {
    writing.take(step);
  }

  /** Returns an edition that has yet to be written, and now will be. Call it exclusively. */
  long promiseEdition() {
    published = null;
    return edition + 1;
  }

  /** Writes the page if it has changed. Callers that wait for one write share the next. */
  void publish() throws IOException {
    exclusively(
        () -> {
          List<Row> rows = own().stream().filter(seat -> seat.admitted).map(Row::of).toList();
          if (!closed && !rows.equals(published)) {
            published = null;
            records.put(key(), Json.write(new Page(replica.id(), thisJvm(), ++edition, rows)));
            published = rows;
          }
        });
  }

  /** Has the page written again if it was swept, as it is when its JVM freezes for long. */
  void verify() throws IOException {
    exclusively(
        () -> published = edition == 0 || records.read(key()).isPresent() ? published : null);
  }

  private String key() {
    return FOLDER + "/" + replica.id();
  }

  /** Removes the pages of providers whose leases have been swept. */
  void sweep() throws IOException {
    // In this order, since a provider takes its lease before it writes its page.
    List<Entry> pages = records.list(FOLDER);
    Set<String> known = replica.known();
    for (Entry page : pages) {
      if (!known.contains(ownerOf(page))) {
        records.delete(page.key(), page.revision());
      }
    }
  }

  void close() throws IOException {
    exclusively(
        () -> {
          closed = true;
          Optional<Entry> page = records.read(key());
          if (page.isPresent()) {
            records.delete(key(), page.get().revision());
          }
        });
  }
}
