package dev.cordon.sandbox.gvisor.internal.trace;

import dev.cordon.sandbox.AuditEvent;
import dev.cordon.sandbox.core.internal.audit.Details;
import dev.cordon.sandbox.core.internal.audit.Keys;
import dev.cordon.sandbox.core.internal.backend.Traced;
import dev.cordon.sandbox.internal.Text;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * Turns gVisor's packets into audit events. Not thread-safe.
 *
 * <p>gVisor skips, and does not count, an event with any text that is not UTF-8, so one stray byte
 * in a variable or a folder's name would hide a program or a write. Each such call is therefore
 * also traced at a raw point, which has only numbers and comes first. If the thread moves on
 * without the full event, the call is recorded as unreadable.
 *
 * <p>Newer releases report that execve has returned before they load the program, and then say
 * nothing if that fails. There an execve whose thread goes straight on to another, as in a search
 * of the PATH, is only counted in the next one's event. Otherwise each folder would raise an alarm.
 */
final class Translator {
  private static final int CLONE = 2;
  private static final int EXEC = 3;
  private static final int RAW = 6;
  private static final int OPEN = 7;
  private static final int CONNECT = 10;

  private static final int HEADER = 8;
  private static final long CLONE_THREAD = 0x10000;
  private static final long AT_FDCWD = -100;
  private static final long CREAT_FLAGS = 01101;
  private static final long ENOSYS = 38;
  // As in root.py. A workload that runs as root has every id below this.
  private static final long ROOT_IDS = 4_000_000_000L;
  private static final int MOST_REMEMBERED = 4096;
  private static final Pattern SUPERVISORS_FILES =
      Pattern.compile(
          "/dev/(null|ptmx|pts/\\d+)|/run/cordon/(\\.draft|\\.stat|functions/\\.pipe)|/sys/fs/cgroup/(pids|memory)/(task-\\d+/)?[a-z._]+");
  // The supervisor writes this as it boots.
  private static final String FIRST_FILE = "/sys/fs/cgroup/memory/memory.limit_in_bytes";

  private record Caller(long thread, long pid, long uid) {}

  /** A call whose full event is due. */
  private static final class Due {
    final Caller caller;
    final AuditEvent.Type type;
    final Details details;
    boolean hasReturned;
    long earlierAttempts;

    Due(Caller caller, AuditEvent.Type type, Details details) {
      this.caller = caller;
      this.type = type;
      this.details = details;
    }
  }

  private final Traced.Listener events;
  private final long supervisor;
  private final long fileWorker;
  private final Map<Long, Due> dueByThread = new LinkedHashMap<>();
  private final Map<Long, Long> parents = new LinkedHashMap<>();
  private int dropped;
  private boolean sawFirstEvent;
  private boolean execReturnsEarly;

  Translator(Traced.Listener events, boolean workloadIsRoot) {
    this.events = events;
    supervisor = workloadIsRoot ? ROOT_IDS : 0;
    fileWorker = workloadIsRoot ? ROOT_IDS + 1 : 65_534;
  }

  /** Returns whether both the raw and the full event of a known call have arrived. */
  boolean sawFirstEvent() {
    return sawFirstEvent;
  }

  /** Returns whether a packet tells neither of a new program nor of a connection. */
  static boolean mayWait(byte[] packet) {
    return packet.length >= HEADER && (packet[2] == RAW || packet[2] == OPEN) && packet[3] == 0;
  }

  /** Takes a u16 header size, a u16 type, a u32 count of drops so far, and a message. */
  void take(byte[] packet, int length) throws IOException {
    ByteBuffer header = ByteBuffer.wrap(packet).order(ByteOrder.LITTLE_ENDIAN);
    int start = header.getChar(0);
    if (length < HEADER || start < HEADER || start > length) {
      throw new IOException("A trace packet has a broken header");
    }
    // Threads may overtake each other between reading the count and sending it.
    if (header.getInt(4) - dropped > 0) {
      events.record(AuditEvent.Type.EVENTS_DROPPED, Keys.COUNT, header.getInt(4) - dropped);
      dropped = header.getInt(4);
    }
    int type = header.getChar(2);
    Fields message = new Fields(packet, start, length - start);
    Fields context = message.message(1);
    long pid = context.number(4);
    // The first process takes the workload's real uid while it starts a command.
    Caller caller =
        new Caller(context.number(2), pid, pid == 1 ? supervisor : context.message(7).number(1));
    Due due = dueByThread.remove(caller.thread);
    if (due != null && !settles(type, message, due)) {
      unreadable(due);
      due = null;
    }
    execReturnsEarly |= type == EXEC && due != null && due.hasReturned;
    switch (type) {
      case RAW -> raw(caller, message, due);
      case CLONE -> cloned(caller, message);
      case EXEC ->
          complete(
              due != null ? due : exec(caller),
              Details.of(Keys.EXECUTABLE, message.text(2))
                  .with(Keys.COMMAND, Text.commandLine(message.texts(3)))
                  .with(Keys.CWD, context.text(8)));
      case OPEN -> opened(caller, context, message, due != null);
      case CONNECT -> connected(caller, message);
      default -> {}
    }
  }

  private boolean settles(int type, Fields message, Due due) {
    if (due.type == AuditEvent.Type.FILE_OPENED) {
      return type == OPEN;
    }
    return type == EXEC
        || (type == RAW && isExec(message.number(4)) && (message.has(2) || execReturnsEarly));
  }

  private static boolean isExec(long call) {
    return call == Points.EXECVE || call == Points.EXECVEAT;
  }

  private void raw(Caller caller, Fields call, @Nullable Due due) throws IOException {
    long number = call.number(4);
    String nameless = Points.NAMELESS_OPENS.get(number);
    if (nameless != null) {
      // Its flags are out of sight too, so it may have written unless the kernel lacks the call.
      if (call.message(2).number(2) != ENOSYS) {
        events.record(
            AuditEvent.Type.FILE_OPENED,
            failing(
                call,
                details(caller).with(Keys.SYSTEM_CALL, nameless).with(Keys.UNREADABLE, true)));
      }
    } else if (call.has(2)) {
      // An execve has returned. Newer releases send its full event after that.
      if (due != null && call.message(2).number(2) == 0) {
        due.hasReturned = true;
        expect(due);
      } else if (due != null && due.earlierAttempts > 0) {
        unreadable(due);
      }
    } else if (isExec(number)) {
      Due next = exec(caller);
      next.earlierAttempts = due == null ? 0 : due.earlierAttempts + 1;
      expect(next);
    } else {
      long flags =
          number == Points.CREAT ? CREAT_FLAGS : call.number(number == Points.OPEN ? 6 : 7);
      if (Linux.writes(flags) && caller.uid != fileWorker) {
        expect(
            new Due(
                caller, AuditEvent.Type.FILE_OPENED, Details.of(Keys.FLAGS, Linux.flags(flags))));
      }
    }
  }

  private static Due exec(Caller caller) {
    return new Due(caller, AuditEvent.Type.PROCESS_STARTED, Details.of(Keys.HOW, "exec"));
  }

  private void expect(Due due) {
    dueByThread.put(due.caller.thread, due);
    if (dueByThread.size() > MOST_REMEMBERED) {
      unreadable(
          Objects.requireNonNull(dueByThread.remove(dueByThread.keySet().iterator().next())));
    }
  }

  private void unreadable(Due due) {
    complete(due, Details.of(Keys.UNREADABLE, true));
  }

  private void complete(Due due, Details more) {
    record(
        due.type,
        due.caller,
        due.details
            .with(more)
            .with(Keys.EARLIER_ATTEMPTS, due.earlierAttempts > 0 ? due.earlierAttempts : null));
  }

  /** Records the calls that the end of the trace has left open. */
  void finish() {
    dueByThread.values().forEach(this::unreadable);
    dueByThread.clear();
  }

  private void cloned(Caller parent, Fields clone) {
    if ((clone.number(6) & CLONE_THREAD) != 0) {
      return;
    }
    long pid = clone.number(4);
    parents.remove(pid);
    // The supervisor's forks are the application's own calls, which have their own events.
    if (parent.uid != supervisor) {
      parents.put(pid, parent.pid);
      if (parents.size() > MOST_REMEMBERED) {
        parents.remove(parents.keySet().iterator().next());
      }
      record(
          AuditEvent.Type.PROCESS_STARTED,
          new Caller(pid, pid, parent.uid),
          Details.of(Keys.HOW, "fork"));
    }
  }

  private void opened(Caller caller, Fields context, Fields open, boolean announced)
      throws IOException {
    long flags = open.number(7);
    if (!Linux.writes(flags) || caller.uid == fileWorker) {
      return;
    }
    String name = open.text(6);
    String folder = open.number(4) == AT_FDCWD ? context.text(8) : open.text(5);
    String path = name.startsWith("/") ? name : (folder.equals("/") ? "" : folder) + "/" + name;
    // Until its first file, the supervisor is laying out the workspace and there is no workload.
    if (caller.uid == supervisor && (!sawFirstEvent || SUPERVISORS_FILES.matcher(path).matches())) {
      sawFirstEvent |= announced && path.equals(FIRST_FILE);
      return;
    }
    events.record(
        AuditEvent.Type.FILE_OPENED,
        failing(open, details(caller).with(Keys.PATH, path).with(Keys.FLAGS, Linux.flags(flags))));
  }

  private void connected(Caller caller, Fields connect) throws IOException {
    Optional<InetSocketAddress> target = Linux.address(connect.bytes(6));
    // The supervisor connects only for a forwarded port, which has events of its own.
    if (target.isPresent()
        && !(caller.uid == supervisor && target.get().getAddress().isLoopbackAddress())) {
      events.attempted(target.get(), failing(connect, details(caller)));
    }
  }

  private void record(AuditEvent.Type type, Caller caller, Details more) {
    Long parent = type == AuditEvent.Type.PROCESS_STARTED ? parents.get(caller.pid) : null;
    events.record(type, details(caller).with(more).with(Keys.PARENT_PID, parent));
  }

  private static Details details(Caller caller) {
    return Details.of(Keys.PID, caller.pid).with(Keys.UID, caller.uid);
  }

  private static Details failing(Fields call, Details details) throws IOException {
    return details.with(Keys.ERROR, Linux.error(call.message(2).number(2)).orElse(null));
  }
}
