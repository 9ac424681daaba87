package dev.cordon.sandbox.store.internal;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.zaxxer.hikari.HikariDataSource;
import dev.cordon.sandbox.conformance.internal.PostgresServer;
import dev.cordon.sandbox.core.internal.store.Records;
import dev.cordon.sandbox.store.Pools;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

@Tag("postgres")
class SchemaTest {
  private static Schema after(Schema earlier, String step) {
    return new Schema(Stream.concat(earlier.steps().stream(), Stream.of(step)).toList());
  }

  private static void migrateAtOnce(Schema schema, Database database) throws Exception {
    Callable<Schema> replica =
        () -> {
          schema.migrate(database);
          return schema;
        };
    ExecutorService threads = Executors.newCachedThreadPool();
    for (Future<Schema> done : threads.invokeAll(Collections.nCopies(6, replica))) {
      done.get();
    }
    threads.shutdown();
  }

  @Test
  void aDeployMigratesOnceWhileTheOldReleaseRunsOn(@TempDir Path folder) throws Exception {
    try (PostgresServer server = new PostgresServer(folder);
        HikariDataSource pool = Pools.database(server.url())) {
      Database database = new Database(pool);
      assertThatThrownBy(() -> PostgresStore.open(pool, "app")).hasMessageContaining("no store");
      assertThat(Schema.PRESENT.versionIn(database)).isZero();
      migrateAtOnce(Schema.PRESENT, database);
      Records running = new PostgresRecords(PostgresStore.openOrCreate(pool, "work", "app"));
      running.put("a", new byte[] {1});

      Schema faulty = after(Schema.PRESENT, "create table half (); perform 1 / 0;");
      assertThatThrownBy(() -> faulty.migrate(database))
          .isInstanceOf(IOException.class)
          .hasMessageContaining("division by zero");
      Schema next =
          after(Schema.PRESENT, "create table half (); alter table cordon_records add note text;");
      migrateAtOnce(next, database);

      assertThat(database.query("select version from cordon_schema", row -> row.getInt(1)))
          .hasSameSizeAs(next.steps());
      assertThat(running.read("a").orElseThrow().value()).containsExactly(1);
      assertThat(running.write("b", null, new byte[] {2})).isTrue();
      assertThatThrownBy(() -> PostgresStore.openOrCreate(pool, "work", "app"))
          .hasMessageContaining("cordon_schema is at version " + next.steps().size());
      assertThat(
              database.query(
                  "select pid from pg_stat_activity where state = 'idle in transaction'",
                  row -> row.getInt(1)))
          .isEqualTo(List.of());
    }
  }
}
