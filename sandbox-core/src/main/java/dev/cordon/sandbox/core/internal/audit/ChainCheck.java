package dev.cordon.sandbox.core.internal.audit;

import dev.cordon.sandbox.AuditEvent;
import dev.cordon.sandbox.internal.Text;
import dev.cordon.sandbox.internal.ocsf.OcsfLine;
import java.security.PublicKey;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Follows one session's chain. After a fault it goes on from the furthest event seen, so that one
 * fault is not reported again at every later line.
 */
final class ChainCheck {
  private static final Set<String> WHOLE_CHAINS =
      Stream.of(AuditEvent.Type.values())
          .filter(OcsfLine::standsAlone)
          .map(Enum::name)
          .collect(Collectors.toSet());

  private final String name;
  private final @Nullable Set<String> seen;
  private final List<PublicKey> keys;
  private Position position;
  private long sequence;
  private String hash = OcsfLine.NO_HASH;
  private boolean ended;
  private boolean broken;
  private long vouchedFor;

  ChainCheck(StoredEvent first, boolean rememberHashes, List<PublicKey> keys) {
    this.keys = keys;
    name = "session " + Text.quote(first.sessionId());
    seen = rememberHashes ? new HashSet<>() : null;
    position = first.position();
  }

  boolean isExactDuplicate(StoredEvent event) {
    return seen != null && event.intact() && !seen.add(event.hash());
  }

  /** Returns what is wrong with this as the session's next event. */
  Optional<String> next(StoredEvent event) {
    Optional<String> fault = Optional.ofNullable(judge(event)).or(() -> checkSignature(event));
    broken |= fault.isPresent();
    // An edited line's own number cannot be trusted, so it only counts where it was due.
    if (event.intact() ? event.sequence() > sequence : event.sequence() == sequence + 1) {
      position = event.position();
      sequence = event.sequence();
      hash = event.hash();
      ended |= isEnd(event);
    }
    return fault.map(event.position()::fault);
  }

  private static boolean isEnd(StoredEvent event) {
    return event.type().equals("SESSION_ENDED")
        || (event.sequence() == 1 && WHOLE_CHAINS.contains(event.type()));
  }

  private Optional<String> checkSignature(StoredEvent event) {
    StoredEvent.Signed signed = event.signed();
    // The session has failed already, and no later signature could vouch for what came before.
    if (keys.isEmpty() || broken) {
      return Optional.empty();
    }
    String subject = "Event " + event.sequence() + " of " + name;
    if (signed == null) {
      return event.sequence() == 1 || isEnd(event)
          ? Optional.of(subject + " is not signed. The session had no key, or was rewritten.")
          : Optional.empty();
    }
    if (!signed.signature().startsWith(AuditSignature.VERSION)) {
      return Optional.of(
          subject
              + " has an unknown kind of signature. It was edited, or needs a later release of"
              + " Cordon.");
    }
    if (keys.stream()
        .noneMatch(key -> AuditSignature.isValid(signed.signature(), key, signed.unsignedHash()))) {
      return Optional.of(
          subject
              + " does not match its signature. "
              + (vouchedFor == 0
                  ? "The session was signed with another key, or was rewritten."
                  : "The session was rewritten after event " + vouchedFor + "."));
    }
    vouchedFor = event.sequence();
    return Optional.empty();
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
                    + ". The log was cut off, the JVM died, or the session still runs."
                    + (vouchedFor == 0
                        ? ""
                        : " Signatures vouch for it up to event " + vouchedFor + ".")));
  }
}
