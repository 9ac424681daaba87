package dev.cordon.sandbox.gvisor.internal.trace;

import dev.cordon.sandbox.AuditEvent;
import dev.cordon.sandbox.core.internal.audit.Keys;
import dev.cordon.sandbox.core.internal.backend.Traced;
import java.io.IOException;
import java.io.InputStream;
import java.util.ArrayDeque;
import java.util.Arrays;
import java.util.Queue;
import java.util.function.LongSupplier;

/**
 * The packets that have been read and not yet recorded. Not thread-safe.
 *
 * <p>While the JVM records, the workload has a core less, and gVisor stays slow for a while after
 * that. So a long run of opens is recorded in a few stretches. Any other kind of packet ends the
 * wait.
 */
final class Backlog {
  // A packet cannot exceed its sender's socket buffer, which is 208 KiB unless the host raises it.
  private static final int LARGEST_PACKET = 256 * 1024;
  private static final int MOST_BYTES = 512 * 1024;
  private static final long LONGEST_WAIT_NANOS = 500_000_000;

  private final Translator translator;
  private final Traced.Listener events;
  private final LongSupplier nanoTime;
  private final Queue<byte[]> packets = new ArrayDeque<>();
  private InputStream socket = InputStream.nullInputStream();
  private byte[] buffer = new byte[4096];
  private int bytes;
  private long since;
  private boolean isUrgent;

  Backlog(Translator translator, Traced.Listener events, LongSupplier nanoTime) {
    this.translator = translator;
    this.events = events;
    this.nanoTime = nanoTime;
  }

  /** Takes a stream of which each read is one packet. */
  void readFrom(InputStream socket) {
    this.socket = socket;
  }

  /** Reads all that has been sent by now, records what is due, and returns how many it read. */
  int gather() throws IOException {
    int count = 0;
    for (int left = socket.available(); left > 0; count++) {
      left -= read(left);
    }
    if (isUrgent || bytes > MOST_BYTES || nanoTime.getAsLong() - since > LONGEST_WAIT_NANOS) {
      recordAll();
    }
    return count;
  }

  void recordAll() throws IOException {
    for (int done = 1; !packets.isEmpty(); done++) {
      byte[] packet = packets.remove();
      bytes -= packet.length;
      if (packet.length == LARGEST_PACKET) {
        events.record(AuditEvent.Type.EVENTS_DROPPED, Keys.COUNT, 1);
      } else {
        translator.take(packet, packet.length);
      }
      // gVisor drops an event that finds no room for a minute, and a sink may be slow. Only after
      // every fourth, so that this ends.
      int left = done % 4 == 0 && bytes < 2 * MOST_BYTES ? socket.available() : 0;
      if (left > 0) {
        read(left);
      }
    }
    isUrgent = false;
  }

  /** Returns by how much the bytes that are waiting have shrunk. */
  private int read(int waiting) throws IOException {
    // No packet is larger than all that is waiting, so an idle sandbox needs no large buffer.
    if (waiting > buffer.length && buffer.length < LARGEST_PACKET) {
      buffer = new byte[Math.min(2 * waiting, LARGEST_PACKET)];
    }
    byte[] packet = Arrays.copyOf(buffer, socket.read(buffer, 0, Math.min(waiting, buffer.length)));
    if (packets.isEmpty()) {
      since = nanoTime.getAsLong();
    }
    packets.add(packet);
    bytes += packet.length;
    isUrgent |= !Translator.mayWait(packet);
    // One that was cut off took an unknown number with it.
    return packet.length == LARGEST_PACKET ? waiting : packet.length;
  }
}
