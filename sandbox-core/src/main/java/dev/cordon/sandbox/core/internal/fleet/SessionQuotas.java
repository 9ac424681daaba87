package dev.cordon.sandbox.core.internal.fleet;

import dev.cordon.sandbox.Identity;
import dev.cordon.sandbox.core.internal.engine.QuotaLimit;
import dev.cordon.sandbox.core.internal.store.Records;
import dev.cordon.sandbox.core.internal.store.Records.Entry;
import dev.cordon.sandbox.core.internal.store.Replica;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/**
 * The quotas on concurrent sessions, counted exactly.
 *
 * <p>Sessions are counted from the roster. One that is let in is not there yet, so its provider
 * first claims the place, by a compare-and-set on one record that it read before it counted. Of two
 * that race, one therefore counts again, and finds the other's claim. A claim stands until the
 * edition of the page that it names has been written, so it needs no undoing after a failure.
 */
final class SessionQuotas {
  record Claim(String replica, long edition, Json.Who who) {}

  record Claims(List<Claim> claims) {}

  private static final String KEY = "claims";

  private final List<QuotaLimit> quotas;
  private final Replica replica;
  private final Records records;
  private final Roster roster;

  SessionQuotas(List<QuotaLimit> all, Replica replica, Roster roster) {
    quotas = all.stream().filter(quota -> quota.window() == null).toList();
    this.replica = replica;
    this.roster = roster;
    records = replica.store().records();
  }

  /** Returns with the seat on the roster, or throws if a quota has no room. */
  void admit(Seat seat) throws IOException {
    List<QuotaLimit> covering =
        quotas.stream().filter(quota -> quota.selector().matches(seat.identity)).toList();
    if (covering.isEmpty()) {
      seat.admitted = true;
      roster.publish();
      return;
    }
    roster.exclusively(
        () -> {
          // The caller may have given up meanwhile.
          while (roster.own().contains(seat) && !seat.admitted) {
            seat.admitted = claim(seat, covering);
          }
          roster.publish();
        });
  }

  private boolean claim(Seat seat, List<QuotaLimit> covering) throws IOException {
    Optional<Entry> before = records.read(KEY);
    Set<String> alive = replica.alive();
    List<Identity> open = new ArrayList<>();
    Map<String, Long> editions = new HashMap<>();
    for (Roster.Page page : roster.others()) {
      if (alive.contains(page.replica())) {
        editions.put(page.replica(), page.edition());
        page.rows().forEach(row -> open.add(row.who().identity()));
      }
    }
    List<Claim> claims =
        new ArrayList<>(
            before.isEmpty() ? List.of() : Json.read(before.get(), Claims.class).claims());
    claims.removeIf(
        claim ->
            claim.replica().equals(replica.id())
                || !alive.contains(claim.replica())
                || claim.edition() <= editions.getOrDefault(claim.replica(), 0L));
    claims.forEach(claim -> open.add(claim.who().identity()));
    roster.own().stream().filter(own -> own.admitted).forEach(own -> open.add(own.identity));

    seat.warnings.clear();
    for (QuotaLimit quota : covering) {
      long used = open.stream().filter(quota.selector()::matches).count();
      if (used >= quota.most()) {
        throw quota.refusal();
      }
      if (used + 1 == quota.warning()) {
        seat.warn(quota, used + 1);
      }
    }
    claims.add(new Claim(replica.id(), roster.promiseEdition(), Json.Who.of(seat.identity)));
    return records.write(
        KEY, before.map(Entry::revision).orElse(null), Json.write(new Claims(claims)));
  }
}
