package dev.cordon.sandbox.core.internal.audit;

import dev.cordon.sandbox.internal.Text;
import dev.cordon.sandbox.internal.ocsf.OcsfLine;
import java.util.HashSet;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Follows one session's chain. After a fault it goes on from the furthest event seen, so that one
 * fault is not reported again at every later line.
 */
final class ChainCheck {
  private final String name;
  private final @Nullable Set<String> seen;
  private Position position;
  private long sequence;
  private String hash = OcsfLine.NO_HASH;
  private boolean ended;

  ChainCheck(StoredEvent first, boolean rememberHashes) {
    name = "session " + Text.quote(first.sessionId());
    seen = rememberHashes ? new HashSet<>() : null;
    position = first.position();
  }

  boolean isExactDuplicate(StoredEvent event) {
    return seen != null && event.intact() && !seen.add(event.hash());
  }

  /** Returns what is wrong with this as the session's next event. */
  Optional<String> next(StoredEvent event) {
    Optional<String> fault = Optional.ofNullable(judge(event));
    // An edited line's own number cannot be trusted, so it only counts where it was due.
    if (event.intact() ? event.sequence() > sequence : event.sequence() == sequence + 1) {
      position = event.position();
      sequence = event.sequence();
      hash = event.hash();
      ended |=
          event.type().equals("SESSION_ENDED")
              || (sequence == 1 && event.type().equals("OPEN_REFUSED"));
    }
    return fault.map(event.position()::fault);
  }

  private @Nullable String judge(StoredEvent event) {
    String subject = "Event " + event.sequence() + " of " + name;
    if (!event.intact()) {
      return subject + " does not match its hash. It was edited.";
    }
    if (event.sequence() == 0 && event.type().equals("EVENTS_DROPPED")) {
      return "A full spool dropped " + event.details().get("count") + " events of " + name + ".";
    }
    if (event.sequence() <= sequence) {
      return subject + " comes after event " + sequence + ". It was duplicated or reordered.";
    }
    if (ended) {
      return subject + " comes after its teardown. It was added.";
    }
    if (event.sequence() > sequence + 1) {
      return subject
          + " comes where event "
          + (sequence + 1)
          + " was due. Lines were removed or reordered, or a file is missing.";
    }
    return event.previousHash().equals(hash)
        ? null
        : subject + " does not follow from the event before it. One of them was replaced.";
  }

  Optional<String> finish() {
    return ended
        ? Optional.empty()
        : Optional.of(
            position.fault(
                "There is no teardown after event "
                    + sequence
                    + " of "
                    + name
                    + ". The log was cut off, the JVM died, or the session still runs."));
  }
}
