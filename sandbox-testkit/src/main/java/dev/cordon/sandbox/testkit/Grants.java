package dev.cordon.sandbox.testkit;

import dev.cordon.sandbox.AuditEvent;
import dev.cordon.sandbox.Credential;
import dev.cordon.sandbox.Identity;
import dev.cordon.sandbox.SandboxException;
import dev.cordon.sandbox.SandboxException.Code;
import dev.cordon.sandbox.Secret;
import dev.cordon.sandbox.internal.EgressRule;
import dev.cordon.sandbox.internal.GrantTerm;
import dev.cordon.sandbox.internal.Standing;
import dev.cordon.sandbox.internal.Text;
import java.time.Instant;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Predicate;

/** A session's grants, with those that have ended so that a late use can be explained. */
final class Grants {
  /** One credential in one session. */
  final class Grant {
    private final Credential credential;
    private final Timeline.Alarm expiry = time.newAlarm();
    private final List<Secret> fetched = new ArrayList<>();
    private Instant staleAt = Instant.MIN;
    private volatile GrantTerm term;
    private volatile boolean revoked;
    private boolean sent;

    private Grant(Credential credential) {
      this.credential = credential;
      term = new GrantTerm(time.now(), credential.ttl(), credential.isRenewing());
    }

    String name() {
      return credential.name();
    }

    Standing standing() {
      return new Standing(name(), EgressRule.parseAll(credential.scope()), isLive(), revoked);
    }

    private boolean isLive() {
      return !revoked && term.isLive(time.now());
    }

    /** Asks the source if need be, and returns whether there is a secret to send. */
    boolean supply() {
      Instant now = time.now();
      if (!now.isBefore(staleAt)) {
        Secret secret;
        try {
          secret = Objects.requireNonNull(credential.source().fetch(identity));
        } catch (RuntimeException e) {
          return false;
        }
        fetched.add(secret);
        if (secret.expiresAt().filter(end -> !now.isBefore(end)).isPresent()) {
          return false;
        }
        staleAt = term.refreshAt(now, secret);
      }
      sent = true;
      return true;
    }

    private void restart() {
      term = term.restartedAt(time.now());
      staleAt = Instant.MIN;
      if (!term.renewing()) {
        expiry.set(term.end(), this::expire);
      }
    }

    private void expire() {
      synchronized (lock) {
        if (!isLive() && !revoked) {
          handBack();
          trail.record(AuditEvent.Type.CREDENTIAL_EXPIRED, "credential", name());
        }
      }
    }

    private void revoke() {
      if (!revoked) {
        revoked = true;
        expiry.clear();
        handBack();
        trail.record(AuditEvent.Type.CREDENTIAL_REVOKED, "credential", name());
      }
    }

    private void handBack() {
      for (Secret secret : fetched) {
        try {
          credential.source().release(secret);
        } catch (RuntimeException e) {
          unreturned.add(name());
        }
      }
      fetched.clear();
    }
  }

  private final Identity identity;
  private final Trail trail;
  private final Timeline time;
  private final Object lock;
  private final List<Grant> grants = new CopyOnWriteArrayList<>();
  private final Set<String> unreturned = new TreeSet<>();

  Grants(Identity identity, Trail trail, Timeline time, Object lock) {
    this.identity = identity;
    this.trail = trail;
    this.time = time;
    this.lock = lock;
  }

  void grant(Credential credential) {
    Optional.ofNullable(standIns().get(credential.name())).ifPresent(Grant::revoke);
    Grant grant = new Grant(credential);
    grants.add(grant);
    if (credential.source() instanceof Secret secret) {
      trail.redactor.hideSecrets(() -> List.of(secret.reveal()));
    }
    grant.restart();
    trail.record(
        AuditEvent.Type.CREDENTIAL_GRANTED,
        "credential",
        credential.name(),
        "scope",
        credential.scope(),
        "ttl",
        Text.duration(credential.ttl()),
        "renewing",
        credential.isRenewing());
  }

  void renew(String name) {
    require(name).restart();
    trail.record(AuditEvent.Type.CREDENTIAL_RENEWED, "credential", name);
  }

  void revoke(String name) {
    require(name).revoke();
  }

  void revokeAll() {
    grants.forEach(Grant::revoke);
  }

  private Grant require(String name) {
    Grant grant = standIns().get(name);
    if (grant == null) {
      throw new SandboxException(
          Code.NOT_FOUND,
          "The session has no grant named "
              + Text.quote(name)
              + ". It has "
              + standIns().keySet()
              + ".");
    }
    return grant;
  }

  /** Returns the grants whose stand-ins a new command finds, by their variables. */
  Map<String, Grant> standIns() {
    Map<String, Grant> found = new LinkedHashMap<>();
    grants.stream()
        .filter(grant -> !grant.revoked)
        .forEach(grant -> found.put(grant.name(), grant));
    return found;
  }

  List<Credential> live() {
    return grants.stream().filter(Grant::isLive).map(grant -> grant.credential).toList();
  }

  List<Standing> standings() {
    return grants.stream().map(Grant::standing).toList();
  }

  List<EgressRule> liveScopes() {
    return scopes(Grant::isLive);
  }

  /** Returns where a secret has gone. Traffic to there is inspected for the rest of the session. */
  List<EgressRule> usedScopes() {
    return scopes(grant -> grant.sent);
  }

  private List<EgressRule> scopes(Predicate<Grant> which) {
    return grants.stream()
        .filter(which)
        .flatMap(grant -> grant.standing().scope().stream())
        .toList();
  }

  /** Returns the names whose sources failed to take a secret back. */
  Set<String> unreturned() {
    return unreturned;
  }
}
