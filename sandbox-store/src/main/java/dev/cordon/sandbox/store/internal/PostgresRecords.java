package dev.cordon.sandbox.store.internal;

import dev.cordon.sandbox.core.internal.store.Records;
import java.io.IOException;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.time.Instant;
import java.util.List;
import java.util.Optional;
import java.util.UUID;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Records as rows. Each compare-and-set is one statement, and revisions are random. */
final class PostgresRecords implements Records {
  private static final int PAGE = 200;
  private static final String SELECT = "select key, revision, value from cordon_records";
  private static final String IN_FOLDER = " where prefix = ? and folder = ?";
  private static final String AT_KEY = IN_FOLDER + " and key = ?";

  private final PostgresStore store;

  PostgresRecords(PostgresStore store) {
    this.store = store;
  }

  private static String folderOf(String key) {
    return Names.checked(key).substring(0, Math.max(0, key.lastIndexOf('/')));
  }

  private static Entry entry(ResultSet row) throws SQLException {
    return new Entry(row.getString(1), row.getString(2), row.getBytes(3));
  }

  private List<Entry> select(String where, String folder, String key) throws IOException {
    return store
        .database()
        .query(SELECT + where, PostgresRecords::entry, store.prefix(), folder, key);
  }

  /** Runs a statement whose last three parameters name the row. */
  private boolean change(String sql, String key, Object... values) throws IOException {
    Stream<Object> row = Stream.of(store.prefix(), folderOf(key), key);
    return store.database().update(sql, Stream.concat(Stream.of(values), row).toArray());
  }

  @Override
  public Optional<Entry> read(String key) throws IOException {
    return select(AT_KEY, folderOf(key), key).stream().findFirst();
  }

  @Override
  public void scan(String folder, Consumer<Entry> visitor) throws IOException {
    String after = "";
    while (true) {
      List<Entry> page =
          select(IN_FOLDER + " and key > ? order by key limit " + PAGE, folder, after);
      page.forEach(visitor);
      if (page.size() < PAGE) {
        return;
      }
      after = page.get(PAGE - 1).key();
    }
  }

  @Override
  public boolean write(String key, @Nullable String revision, byte[] value) throws IOException {
    String next = UUID.randomUUID().toString();
    return revision == null
        ? change(
            "insert into cordon_records (revision, value, prefix, folder, key)"
                + " values (?, ?, ?, ?, ?) on conflict do nothing",
            key,
            next,
            value)
        : change(
            "update cordon_records set revision = ?, value = ?"
                + " where revision = ? and (prefix, folder, key) = (?, ?, ?)",
            key,
            next,
            value,
            revision);
  }

  @Override
  public boolean delete(String key, String revision) throws IOException {
    return change(
        "delete from cordon_records where revision = ? and (prefix, folder, key) = (?, ?, ?)",
        key,
        revision);
  }

  @Override
  public Instant now() throws IOException {
    String sql = "select (extract(epoch from clock_timestamp()) * 1000)::bigint";
    return Instant.ofEpochMilli(store.database().query(sql, row -> row.getLong(1)).get(0));
  }

  @Override
  public String toString() {
    return store.toString();
  }
}
