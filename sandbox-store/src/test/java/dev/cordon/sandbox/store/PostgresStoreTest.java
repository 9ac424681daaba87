package dev.cordon.sandbox.store;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.zaxxer.hikari.HikariDataSource;
import dev.cordon.sandbox.conformance.internal.PostgresServer;
import dev.cordon.sandbox.conformance.internal.S3Server;
import dev.cordon.sandbox.core.Store;
import dev.cordon.sandbox.core.internal.store.Blobs;
import dev.cordon.sandbox.core.internal.store.StoreSettings;
import dev.cordon.sandbox.store.internal.PostgresStore;
import java.io.IOException;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.Statement;
import java.util.List;
import java.util.UUID;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import software.amazon.awssdk.services.s3.S3Client;
import software.amazon.awssdk.services.s3.model.BucketVersioningStatus;
import software.amazon.awssdk.services.s3.model.ListObjectVersionsResponse;
import software.amazon.awssdk.services.s3.model.ObjectVersion;

@Tag("postgres")
@Tag("s3")
class PostgresStoreTest extends StoreContract {
  private static PostgresServer postgres;
  private static S3Server weed;
  private static HikariDataSource pool;
  private static S3Client s3;

  private final String prefix = "apps/" + UUID.randomUUID();

  @BeforeAll
  static void start(@TempDir Path rows, @TempDir Path objects) throws IOException {
    postgres = new PostgresServer(rows);
    weed = new S3Server(objects);
    pool = Pools.database(postgres.url());
    s3 = Pools.s3(weed.endpoint());
    s3.createBucket(create -> create.bucket("work"));
  }

  @AfterAll
  static void stop() throws IOException {
    try (PostgresServer database = postgres;
        S3Server server = weed;
        HikariDataSource connections = pool) {
      s3.close();
    }
  }

  @Override
  Store connect() {
    return Stores.postgres(pool, s3, "work", prefix, KEY);
  }

  @Test
  void aScanGoesOnPastOnePage() throws IOException {
    for (int i = 0; i < 201; i++) {
      records.write("many/" + i, null, bytes(i));
    }
    assertThat(records.list("many")).map(StoreContract::text).hasSize(201).doesNotHaveDuplicates();
  }

  @Test
  void anotherPrefixIsAnotherStore() throws IOException {
    records.put("a/b", bytes("x"));
    blobs.put("f", "n", bytes("x"), 1);
    for (String other : List.of("other", prefix + "/f")) {
      StoreSettings apart = Stores.postgres(pool, s3, "work", other, KEY).settings();
      assertThat(apart.records().list("a")).isEmpty();
      assertThat(apart.blobs().names("f")).isEmpty();
      apart.blobs().put("g", "m", bytes("x"), 1);
    }
    assertThat(blobs.names("f")).containsExactly("n");
  }

  @Test
  void aWrongBucketOrPrefixIsRefusedByName() {
    assertThatThrownBy(() -> Stores.postgres(pool, s3, "wrok", prefix, KEY))
        .hasMessageContaining("in the bucket \"work\", not \"wrok\"");
    assertThatThrownBy(() -> Stores.postgres(pool, s3, "s3://work", KEY))
        .hasMessageContaining("no s3://");
    assertThatThrownBy(() -> Stores.postgres(pool, s3, "work", "../up", KEY))
        .hasMessageContaining("is no prefix");
    assertThatThrownBy(() -> PostgresStore.open(pool, "typo")).hasMessageContaining("no store");
    assertThat(PostgresStore.open(pool, prefix + "/")).hasToString(connect().toString());
  }

  @Test
  void aRefusedWriteIsNamedAndChangesNothing() throws IOException {
    records.put("a", bytes("kept"));
    String readOnly = postgres.url() + "&options=-c%20default_transaction_read_only=on";
    try (HikariDataSource standby = Pools.database(readOnly);
        S3Client stranger = Pools.s3(weed.endpoint(), "wrong")) {
      StoreSettings refusing = Stores.postgres(standby, stranger, "work", prefix, KEY).settings();
      assertThatThrownBy(() -> refusing.records().put("a", bytes("lost")))
          .hasMessageContaining("read-only transaction");
      assertThatThrownBy(() -> refusing.blobs().put("f", "n", bytes("x"), 1))
          .hasMessageContainingAll("S3 failed", "403");
    }
    assertThat(records.read("a").map(StoreContract::text)).contains("kept");
    assertThat(blobs.names("f")).isEmpty();
  }

  @Test
  void aRoleThatCannotCreateTablesUsesThoseThatExist() throws Exception {
    try (Connection admin =
            DriverManager.getConnection(postgres.url(), null, PostgresServer.PASSWORD);
        Statement statement = admin.createStatement()) {
      statement.execute(
          """
          create role limited login password '%s';
          grant select, insert, update, delete on all tables in schema public to limited
          """
              .formatted(PostgresServer.PASSWORD));
    }
    try (HikariDataSource limited =
        Pools.database(postgres.url().replace(PostgresServer.USER, "limited"))) {
      Stores.postgres(limited, s3, "work", prefix, KEY).settings().records().put("a", bytes("x"));
    }
    assertThat(records.read("a").map(StoreContract::text)).contains("x");
  }

  @Test
  void aMissingBucketIsNotAMissingBlob() {
    Blobs lost = Stores.postgres(pool, s3, "absent", "lost", KEY).settings().blobs();
    assertThatThrownBy(() -> lost.read("f", "n", 0, 1))
        .isInstanceOf(IOException.class)
        .isNotInstanceOf(NoSuchFileException.class);
  }

  @Test
  void deletingLeavesNoVersionInABucketThatKeepsThem() throws IOException {
    s3.createBucket(create -> create.bucket("kept"));
    s3.putBucketVersioning(
        put ->
            put.bucket("kept")
                .versioningConfiguration(on -> on.status(BucketVersioningStatus.ENABLED)));
    Blobs kept = Stores.postgres(pool, s3, "kept", "kept", KEY).settings().blobs();
    for (String name : List.of("retried", "retried", "stays")) {
      kept.put("f", name, bytes("x"), 1);
    }
    kept.delete("f", List.of("retried"));

    ListObjectVersionsResponse left = s3.listObjectVersions(list -> list.bucket("kept"));
    assertThat(left.versions()).map(ObjectVersion::key).containsExactly("kept/f/stays");
    assertThat(left.deleteMarkers()).isEmpty();
  }
}
