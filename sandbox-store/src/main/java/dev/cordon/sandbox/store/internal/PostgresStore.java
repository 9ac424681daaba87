package dev.cordon.sandbox.store.internal;

import dev.cordon.sandbox.SandboxException;
import dev.cordon.sandbox.SandboxException.Code;
import dev.cordon.sandbox.core.Store;
import dev.cordon.sandbox.internal.Require;
import dev.cordon.sandbox.internal.Text;
import java.io.IOException;
import java.util.List;
import java.util.function.Supplier;
import javax.crypto.SecretKey;
import javax.sql.DataSource;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import software.amazon.awssdk.services.s3.S3Client;

/** The rows and the objects under one prefix. The database remembers which bucket has those. */
public final class PostgresStore {
  public static final String DEFAULT_PREFIX = "cordon";

  private static final Logger LOG = LoggerFactory.getLogger(PostgresStore.class);

  private final Database database;
  private final String bucket;
  private final String prefix;
  private volatile boolean prepared;

  private PostgresStore(Database database, String bucket, String prefix) {
    this.database = database;
    this.bucket = bucket;
    this.prefix = prefix;
  }

  public static PostgresStore openOrCreate(DataSource source, String bucket, String prefix) {
    Require.that(
        Require.given(bucket, "A store's bucket").matches("arn:\\S+|[\\w.-]+"),
        Text.quote(bucket) + " is not the name of a bucket. Give it with no s3:// and no path.");
    PostgresStore store =
        new PostgresStore(
            new Database(Require.given(source, "A store's DataSource")), bucket, checked(prefix));
    try {
      store.prepare();
    } catch (IOException e) {
      LOG.warn("The store ({}) is not ready, and is tried again at use. {}", store, e.toString());
    }
    return store;
  }

  /** Opens a store that exists, and changes nothing until it is used. */
  public static PostgresStore open(DataSource source, String given) {
    String prefix = checked(given);
    Database database = new Database(source);
    try {
      List<String> buckets =
          Schema.PRESENT.versionIn(database) == 0 ? List.of() : buckets(database, prefix);
      if (buckets.isEmpty()) {
        throw new SandboxException(
            Code.NOT_FOUND,
            "That database has no store with the prefix %s. Give those that the application uses."
                .formatted(Text.quote(prefix)));
      }
      return new PostgresStore(database, buckets.get(0), prefix);
    } catch (IOException e) {
      throw new SandboxException(
          Code.STORE_UNAVAILABLE, "Cannot open the store: " + Text.printable(e.toString()), e);
    }
  }

  private static String checked(String prefix) {
    Require.that(
        Require.given(prefix, "A store's prefix").length() <= 200
            && prefix.matches("\\w[\\w.-]*+(/\\w[\\w.-]*+)*+/?"),
        Text.quote(prefix) + " is no prefix for a store. Give one such as chat or apps/chat.");
    return prefix.replaceFirst("/$", "");
  }

  private static List<String> buckets(Database database, String prefix) throws IOException {
    return database.query(
        "select bucket from cordon_stores where prefix = ?", row -> row.getString(1), prefix);
  }

  private void prepare() throws IOException {
    Schema.PRESENT.migrate(database);
    database.update(
        "insert into cordon_stores (prefix, bucket) values (?, ?) on conflict do nothing",
        prefix,
        bucket);
    for (String known : buckets(database, prefix)) {
      Require.that(
          known.equals(bucket),
          ("The store with the prefix %s keeps its content in the bucket %s, not %s. If that is"
                  + " wrong, or the content has moved, correct its row in the table cordon_stores.")
              .formatted(Text.quote(prefix), Text.quote(known), Text.quote(bucket)));
    }
    prepared = true;
  }

  /** Returns the database, with its tables in place. */
  Database database() throws IOException {
    try {
      if (!prepared) {
        prepare();
      }
      return database;
    } catch (SandboxException unfit) {
      throw new IOException(unfit.getMessage(), unfit);
    }
  }

  String prefix() {
    return prefix;
  }

  public Store with(S3Client s3, List<SecretKey> keys) {
    Require.given(s3, "A store's S3Client");
    return withLazyClient(() -> s3, keys);
  }

  /** Asks for the client at each use of the content, which many commands never make. */
  public Store withLazyClient(Supplier<S3Client> s3, List<SecretKey> keys) {
    return Store.of(new PostgresRecords(this), new S3Blobs(s3, bucket, prefix), keys);
  }

  @Override
  public String toString() {
    return "PostgreSQL and s3://" + Text.printable(bucket) + "/" + prefix;
  }
}
