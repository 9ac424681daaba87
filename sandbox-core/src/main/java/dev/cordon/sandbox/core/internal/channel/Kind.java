package dev.cordon.sandbox.core.internal.channel;

import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * The name of every message that crosses the channel, as kinds.py has them on the other side. A
 * snapshot holds a running supervisor, so no name on the wire may change.
 */
public enum Kind {
  // Requests to the supervisor, each on a stream of its own, and its replies.
  BOOT,
  BIND,
  STATUS,
  MOUNTS,
  MEMBERS,
  HALT,
  SPARE,
  RUN,
  ADOPT,
  PIPE,
  FILES,
  DIAL,
  FUNCTIONS,
  OK,
  ERROR,
  // Notes to the supervisor.
  QUIESCE("rest"),
  WAKE,
  COPIED,
  PING,
  LIFETIME,
  STOP,
  LOAD,
  SIGNAL,
  RESIZE,
  MARK,
  INTERRUPT,
  PRESSURE,
  LISTEN,
  ANSWER,
  // From the supervisor.
  QUIESCED("resting"),
  PONG,
  USAGE,
  STARVED,
  EXHAUSTED,
  QUESTION,
  CONNECTION,
  CONNECTED,
  CALLER,
  STARTED,
  FAILED,
  MARKED,
  EXIT,
  // To a file worker, and from it.
  STAT,
  LIST,
  CHANGES,
  RESOLVE,
  READLINK,
  CHMOD,
  SEARCH,
  MKDIR,
  LINK,
  MOVE,
  DELETE,
  READ,
  WRITE,
  PUT,
  ENTRY,
  // The same, about a writable mount.
  FILL,
  FOLDER,
  FILE,
  PROGRAM,
  DATA,
  END,
  SCAN("survey"),
  SCOPE,
  UNKNOWN,
  FETCH,
  TIMEOUT,
  ENDING,
  // The same, about a lasting workspace.
  WORKSPACE;

  private static final Map<String, Kind> BY_NAME =
      Stream.of(values()).collect(Collectors.toMap(kind -> kind.wire, kind -> kind));

  final String wire;

  Kind() {
    wire = name().toLowerCase(Locale.ROOT);
  }

  Kind(String wire) {
    this.wire = wire;
  }

  /** Throws a {@link ProtocolViolation} for a name that is not here. */
  public static Kind of(Message message) {
    return Optional.ofNullable(BY_NAME.get(message.kind())).orElseThrow(message::unexpected);
  }
}
