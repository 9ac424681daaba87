package dev.cordon.sandbox.core.internal.store;

import dev.cordon.sandbox.core.internal.Threads;
import dev.cordon.sandbox.core.internal.store.Records.Entry;
import dev.cordon.sandbox.core.internal.time.Alarm;
import dev.cordon.sandbox.core.internal.time.Scheduler;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Consumer;
import java.util.stream.Collectors;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * One provider among those that share a store. It renews one lease, on which all that it holds
 * there rests, and it polls one mailbox. So the load on the store does not grow with its sessions.
 */
public final class Replica {
  /** Work that is done at every poll. */
  public interface Duty {
    void run() throws IOException;
  }

  public static final Duration POLL = Duration.ofMillis(250);

  private static final Logger LOG = LoggerFactory.getLogger(Replica.class);
  private static final Duration FOR_LEAVING = Duration.ofSeconds(3);
  private static final String LEASES = "replicas/";
  private static final String MAIL = "mail/";
  private static final Map<String, Replica> IN_THIS_JVM = new ConcurrentHashMap<>();

  private final String id = UUID.randomUUID().toString();
  private final StoreSettings store;
  private final Records records;
  private final Scheduler clock;
  private final List<Routine> routines = new CopyOnWriteArrayList<>();
  private final Map<String, Consumer<byte[]>> readers = new ConcurrentHashMap<>();
  private final Turn renewing = new Turn();
  private final Turn reading = new Turn();
  private volatile boolean joined;
  private volatile boolean left;
  private volatile long renewedAt;

  public Replica(StoreSettings store, Scheduler clock) {
    this.store = store;
    this.clock = clock;
    records = store.records();
    repeat(POLL, POLL, this::renewIfLate);
    repeat(POLL, POLL, this::readMail);
  }

  public String id() {
    return id;
  }

  public StoreSettings store() {
    return store;
  }

  /** Has a reader called with each message on a topic. It must not block. */
  public void onMail(String topic, Consumer<byte[]> reader) {
    readers.put(topic, reader);
  }

  public void atEachPoll(Duty duty) {
    repeat(POLL, POLL, duty);
  }

  /**
   * Has a duty done again and again between joining and leaving, if the store is shared. Each has
   * its own timer, so one that fails or hangs holds no other up. Call it before {@link #join}.
   */
  public void repeat(Duration first, Duration pause, Duty duty) {
    routines.add(new Routine(first, pause, duty));
  }

  private final class Routine {
    private final Alarm alarm = new Alarm(clock);
    private final Duration first;
    private final Duration pause;
    private final Duty duty;
    private volatile boolean failing;

    Routine(Duration first, Duration pause, Duty duty) {
      this.first = first;
      this.pause = pause;
      this.duty = duty;
    }

    void run() {
      try {
        duty.run();
        failing = false;
      } catch (IOException | RuntimeException e) {
        if (routines.stream().noneMatch(routine -> routine.failing)) {
          LOG.warn("The store ({}) failed, and is tried again. {}", records, e.toString());
        }
        failing = true;
      } finally {
        alarm.set(pause, this::run);
      }
    }
  }

  /** Takes the lease and starts to poll, unless that has been done. */
  public void join() throws IOException {
    if (!joined) {
      synchronized (this) {
        if (!joined && !left) {
          if (records.isShared()) {
            renew();
            routines.forEach(routine -> routine.alarm.set(routine.first, routine::run));
          }
          IN_THIS_JVM.put(id, this);
          joined = true;
        }
      }
    }
  }

  /** Renews the lease once a fifth of it has passed, so a failure is retried at the next poll. */
  public void renewIfLate() throws IOException {
    if (isLate()) {
      renewing.take(
          () -> {
            if (isLate()) {
              renew();
            }
          });
    }
  }

  /** Says whether the lease runs, by this JVM's own timer. It asks the store nothing. */
  public boolean holdsLease() {
    return clock.since(renewedAt).compareTo(store.lease()) < 0;
  }

  private boolean isLate() {
    return clock.since(renewedAt).plus(POLL).compareTo(store.lease().dividedBy(5)) > 0;
  }

  private void renew() throws IOException {
    if (!left) {
      long start = clock.nanoTime();
      long until = records.now().plus(store.lease()).toEpochMilli();
      records.put(LEASES + id, ByteBuffer.allocate(Long.BYTES).putLong(until).array());
      renewedAt = start;
    }
  }

  public void readMail() throws IOException {
    reading.take(
        () -> {
          for (Entry mail : records.list(MAIL + id)) {
            if (records.delete(mail.key(), mail.revision())) {
              String name = mail.key().substring(mail.key().lastIndexOf('/') + 1);
              deliver(name.substring(0, name.indexOf('-')), mail.value());
            }
          }
        });
  }

  private void deliver(String topic, byte[] body) {
    // A newer release may send what this one does not know.
    readers.getOrDefault(topic, unknown -> {}).accept(body);
  }

  /** Says whether a replica's lease still runs. One whose lease has lapsed may yet come back. */
  public boolean isAlive(String replica) throws IOException {
    if (!records.isShared()) {
      return IN_THIS_JVM.containsKey(replica);
    }
    Optional<Entry> lease = records.read(LEASES + replica);
    return lease.isPresent() && end(lease.get()).isAfter(records.now());
  }

  /** Names the replicas of a shared store whose leases run. */
  public Set<String> alive() throws IOException {
    return leasedAfter(records.now());
  }

  /** Names the replicas of a shared store that have neither left nor been swept. */
  public Set<String> known() throws IOException {
    return leasedAfter(Instant.MIN);
  }

  private Set<String> leasedAfter(Instant time) throws IOException {
    return records.list("replicas").stream()
        .filter(lease -> end(lease).isAfter(time))
        .map(lease -> lease.key().substring(LEASES.length()))
        .collect(Collectors.toSet());
  }

  /** One that was cut short has lapsed. If its replica lives, that soon writes it again. */
  private static Instant end(Entry lease) {
    return lease.value().length < Long.BYTES
        ? Instant.EPOCH
        : Instant.ofEpochMilli(ByteBuffer.wrap(lease.value()).getLong());
  }

  /**
   * Leaves a message for a replica, which reads it at its next poll.
   *
   * @param topic a word of lower-case letters
   */
  public void send(String replica, String topic, byte[] body) throws IOException {
    Replica near = IN_THIS_JVM.get(replica);
    if (near != null) {
      near.deliver(topic, body);
    } else if (records.isShared()) {
      records.write(MAIL + replica + "/" + topic + "-" + UUID.randomUUID(), null, body);
      // Mailboxes are swept with their leases, so nothing else would remove this one.
      if (records.read(LEASES + replica).isEmpty()) {
        emptyMailbox(replica);
      }
    }
  }

  /** Removes the leases and the mail of replicas that have been gone for this long. */
  public void sweep(Duration goneFor) throws IOException {
    Instant before = records.now().minus(goneFor);
    for (Entry lease : records.list("replicas")) {
      if (end(lease).isBefore(before)) {
        forget(lease);
      }
    }
  }

  private void forget(Entry lease) throws IOException {
    // The mail stays if the replica has just woken and renewed its lease.
    if (records.delete(lease.key(), lease.revision())) {
      emptyMailbox(lease.key().substring(LEASES.length()));
    }
  }

  private void emptyMailbox(String replica) throws IOException {
    for (Entry mail : records.list(MAIL + replica)) {
      records.delete(mail.key(), mail.revision());
    }
  }

  /** Gives the lease up, and with it all that this replica holds. It waits only a short while. */
  public void leave() {
    boolean holds = joined && !left && records.isShared();
    left = true;
    routines.forEach(routine -> routine.alarm.stop());
    IN_THIS_JVM.remove(id);
    if (holds) {
      Threads.settle(CompletableFuture.runAsync(this::giveUpLease, Threads.POOL), FOR_LEAVING);
    }
  }

  private void giveUpLease() {
    try {
      renewing.take(
          () -> {
            Optional<Entry> lease = records.read(LEASES + id);
            if (lease.isPresent()) {
              forget(lease.get());
            }
          });
    } catch (IOException e) {
      LOG.warn("The lease in the store ({}) is left to lapse. {}", records, e.toString());
    }
  }
}
