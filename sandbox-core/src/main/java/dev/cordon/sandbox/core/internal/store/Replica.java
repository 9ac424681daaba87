package dev.cordon.sandbox.core.internal.store;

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
import java.util.UUID;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Consumer;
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
  private static final String LEASES = "replicas/";
  private static final String MAIL = "mail/";
  private static final Map<String, Replica> IN_THIS_JVM = new ConcurrentHashMap<>();

  private final String id = UUID.randomUUID().toString();
  private final StoreSettings store;
  private final Records records;
  private final Scheduler clock;
  private final Alarm nextRenewal;
  private final Alarm nextPoll;
  private final Map<String, Consumer<byte[]>> readers = new ConcurrentHashMap<>();
  private final List<Duty> duties = new CopyOnWriteArrayList<>();
  private volatile boolean joined;
  private boolean left;
  private volatile boolean failing;

  public Replica(StoreSettings store, Scheduler clock) {
    this.store = store;
    this.clock = clock;
    records = store.records();
    nextRenewal = new Alarm(clock);
    nextPoll = new Alarm(clock);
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
    duties.add(duty);
  }

  /** Takes the lease and starts to poll, unless that has been done. */
  public void join() throws IOException {
    if (!joined) {
      synchronized (this) {
        if (!joined && !left) {
          if (records.isShared()) {
            renew();
            repeat(nextRenewal, store.lease().dividedBy(5), this::renew);
            repeat(nextPoll, POLL, this::poll);
          }
          IN_THIS_JVM.put(id, this);
          joined = true;
        }
      }
    }
  }

  private void repeat(Alarm alarm, Duration pause, Duty duty) {
    alarm.set(
        pause,
        () -> {
          try {
            duty.run();
            failing = false;
          } catch (IOException | RuntimeException e) {
            if (!failing) {
              LOG.warn("The store ({}) failed, and is tried again. {}", records, e.toString());
            }
            failing = true;
          } finally {
            repeat(alarm, pause, duty);
          }
        });
  }

  private synchronized void renew() throws IOException {
    if (!left) {
      long until = records.now().plus(store.lease()).toEpochMilli();
      records.put(LEASES + id, ByteBuffer.allocate(Long.BYTES).putLong(until).array());
    }
  }

  private void poll() throws IOException {
    for (Duty duty : duties) {
      duty.run();
    }
    for (Entry mail : records.list(MAIL + id)) {
      if (records.delete(mail.key(), mail.revision())) {
        String name = mail.key().substring(mail.key().lastIndexOf('/') + 1);
        deliver(name.substring(0, name.indexOf('-')), mail.value());
      }
    }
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

  private static Instant end(Entry lease) {
    return Instant.ofEpochMilli(ByteBuffer.wrap(lease.value()).getLong());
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
    for (Entry mail : records.list(MAIL + lease.key().substring(LEASES.length()))) {
      records.delete(mail.key(), mail.revision());
    }
    records.delete(lease.key(), lease.revision());
  }

  /** Gives the lease up, and with it all that this replica holds. */
  public synchronized void leave() {
    boolean holds = joined && !left;
    left = true;
    nextRenewal.stop();
    nextPoll.stop();
    IN_THIS_JVM.remove(id);
    try {
      Optional<Entry> lease = holds ? records.read(LEASES + id) : Optional.empty();
      if (lease.isPresent()) {
        forget(lease.get());
      }
    } catch (IOException e) {
      LOG.warn("The lease in the store ({}) is left to lapse. {}", records, e.toString());
    }
  }
}
