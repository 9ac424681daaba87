package dev.cordon.sandbox;

import dev.cordon.sandbox.internal.Require;
import dev.cordon.sandbox.internal.ValueObject;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * Picks sessions by their {@link Identity}, or one by its id.
 *
 * <pre>{@code
 * provider.destroy(Selector.tenant("acme").and(Selector.agent("analyst")));
 * }</pre>
 */
public final class Selector extends ValueObject {
  private enum Field {
    ID,
    AGENT,
    TENANT,
    USER,
    LABEL
  }

  private record Term(Field field, String key, String value) {
    boolean matches(@Nullable String id, Identity identity) {
      return value.equals(
          switch (field) {
            case ID -> id;
            case AGENT -> identity.agent();
            case TENANT -> identity.tenant().orElse(null);
            case USER -> identity.user().orElse(null);
            case LABEL -> identity.labels().get(key);
          });
    }
  }

  private final Set<Term> terms;

  private Selector(Set<Term> terms) {
    this.terms = Set.copyOf(terms);
  }

  private static Selector of(Field field, String key, String value) {
    return new Selector(Set.of(new Term(field, key, Require.name(value, "A selector's " + key))));
  }

  /** Picks every session. */
  public static Selector all() {
    return new Selector(Set.of());
  }

  /** Picks the session with this id. */
  public static Selector id(String id) {
    return of(Field.ID, "id", id);
  }

  /** Picks the sessions of one agent. */
  public static Selector agent(String agent) {
    return of(Field.AGENT, "agent", agent);
  }

  /** Picks the sessions of one tenant. */
  public static Selector tenant(String tenant) {
    return of(Field.TENANT, "tenant", tenant);
  }

  /** Picks the sessions of one user. */
  public static Selector user(String user) {
    return of(Field.USER, "user", user);
  }

  /** Picks the sessions that have this label. */
  public static Selector label(String key, String value) {
    return of(Field.LABEL, Require.name(key, "A label's key"), value);
  }

  /** Picks the sessions that both selectors pick. */
  public Selector and(Selector other) {
    Set<Term> both = new HashSet<>(terms);
    both.addAll(other.terms);
    return new Selector(both);
  }

  /** Returns whether every session with that identity is picked, which is never so for an id. */
  public boolean matches(Identity identity) {
    return terms.stream().allMatch(term -> term.matches(null, identity));
  }

  /**
   * Returns whether it asks for an id, which no session that is yet to open can have. Carries no
   * promise.
   *
   * @hidden
   */
  public boolean namesAnId() {
    return terms.stream().anyMatch(term -> term.field == Field.ID);
  }

  /** Returns whether that session is picked. */
  public boolean picks(SessionInfo session) {
    return terms.stream().allMatch(term -> term.matches(session.id(), session.identity()));
  }

  /**
   * Returns each condition as its field, key and value. Carries no promise.
   *
   * @hidden
   */
  public List<List<String>> terms() {
    return terms.stream().map(term -> List.of(term.field.name(), term.key, term.value)).toList();
  }

  @Override
  public String toString() {
    return terms.isEmpty()
        ? "all sessions"
        : terms.stream()
            .map(term -> (term.field == Field.LABEL ? "label " : "") + term.key + "=" + term.value)
            .sorted()
            .collect(Collectors.joining(" and "));
  }
}
