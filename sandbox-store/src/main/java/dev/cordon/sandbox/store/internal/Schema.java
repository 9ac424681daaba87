package dev.cordon.sandbox.store.internal;

import dev.cordon.sandbox.SandboxException;
import java.io.IOException;
import java.util.List;

/**
 * The tables, as the steps that make them. {@code cordon_schema} has a row for each step taken.
 *
 * <p>A step is never edited. A new one may only add what the release before it can ignore, since
 * that release's replicas run on during a deploy.
 */
record Schema(List<String> steps) {
  static final Schema PRESENT =
      new Schema(
          List.of(
              """
              create table cordon_stores (prefix text primary key, bucket text not null);
              create table cordon_records (
                prefix text not null,
                folder text collate "C" not null,
                key text collate "C" not null,
                revision text not null,
                value bytea not null,
                primary key (prefix, folder, key));
              """));

  // One statement, so that the lock lasts only while the server works, whatever becomes of the JVM.
  private static final String STEP =
      """
      do $step$ begin
        perform pg_advisory_xact_lock(hashtext('cordon_schema'));
        create table if not exists cordon_schema (
          version integer primary key, applied timestamptz not null default now());
        insert into cordon_schema (version) values (%d);
        %s
      end $step$
      """;

  /** Returns 0 for a database without the tables, and refuses a version that is too new. */
  int versionIn(Database database) throws IOException {
    if (!database
        .query("select to_regclass('cordon_schema') is not null", row -> row.getBoolean(1))
        .get(0)) {
      return 0;
    }
    int version =
        database.query("select max(version) from cordon_schema", row -> row.getInt(1)).get(0);
    if (version > steps.size()) {
      throw new SandboxException(
          SandboxException.Code.UNSUPPORTED,
          ("The table cordon_schema is at version %d, and this release of Cordon knows only up to"
                  + " %d. Use the newer release that migrated it.")
              .formatted(version, steps.size()));
    }
    return version;
  }

  void migrate(Database database) throws IOException {
    for (int version = versionIn(database); version < steps.size(); version++) {
      try {
        database.update(STEP.formatted(version + 1, steps.get(version)));
      } catch (IOException e) {
        // Of replicas that start at once, all but one fail at the insert.
        if (versionIn(database) <= version) {
          throw new IOException(
              "Step " + (version + 1) + " of the schema failed. " + e.getMessage(), e);
        }
      }
    }
  }
}
