package dev.cordon.sandbox.cli;

import com.zaxxer.hikari.HikariConfig;
import com.zaxxer.hikari.HikariDataSource;
import dev.cordon.sandbox.SandboxException;
import dev.cordon.sandbox.core.Store;
import dev.cordon.sandbox.internal.Require;
import dev.cordon.sandbox.internal.Text;
import dev.cordon.sandbox.store.internal.PostgresStore;
import java.net.URI;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.stream.Stream;
import javax.crypto.SecretKey;
import javax.sql.DataSource;
import org.jspecify.annotations.Nullable;
import software.amazon.awssdk.auth.credentials.EnvironmentVariableCredentialsProvider;
import software.amazon.awssdk.awscore.defaultsmode.DefaultsMode;
import software.amazon.awssdk.http.urlconnection.UrlConnectionHttpClient;
import software.amazon.awssdk.regions.Region;
import software.amazon.awssdk.services.s3.S3Client;
import software.amazon.awssdk.services.s3.S3ClientBuilder;
import software.amazon.awssdk.utils.Lazy;

/** PostgreSQL and S3, as the environment describes them. No metadata service is ever asked. */
final class Servers {
  private Servers() {}

  /** Opens a store that exists, or with a bucket one that may be new. */
  static Store store(String url, @Nullable String bucket, String prefix, List<SecretKey> keys) {
    DataSource database = database(url);
    Lazy<S3Client> s3 = new Lazy<>(Servers::s3);
    // Only a command that has the key reads content, and it should hear of a missing setting now.
    if (!keys.isEmpty()) {
      s3.getValue();
    }
    return (bucket == null
            ? PostgresStore.open(database, prefix)
            : PostgresStore.openOrCreate(database, bucket, prefix))
        .withLazyClient(s3::getValue, keys);
  }

  private static Optional<String> variable(String... names) {
    return Stream.of(names)
        .map(name -> System.getenv().getOrDefault(name, ""))
        .filter(value -> !value.isEmpty())
        .findFirst();
  }

  private static DataSource database(String url) {
    Require.that(
        !url.toLowerCase(Locale.ROOT).matches("(?s).*[?&;]\\w*password=.*|[^?]*@.*"),
        "Others can read a command line. Put the login in PGUSER and PGPASSWORD, not in the URL.");
    HikariConfig pool = new HikariConfig();
    pool.setJdbcUrl(url);
    variable("PGUSER").ifPresent(pool::setUsername);
    variable("PGPASSWORD").ifPresent(pool::setPassword);
    pool.addDataSourceProperty("loginTimeout", "10");
    pool.addDataSourceProperty("ApplicationName", "cordon");
    pool.setMinimumIdle(1);
    pool.setMaximumPoolSize(4);
    pool.setConnectionTimeout(8000);
    try {
      return new HikariDataSource(pool);
    } catch (RuntimeException e) {
      throw new SandboxException(
          SandboxException.Code.STORE_UNAVAILABLE,
          "Cannot connect to PostgreSQL. Check the URL, PGUSER and PGPASSWORD. "
              + Text.printable(String.valueOf(e.getMessage())),
          e);
    }
  }

  private static S3Client s3() {
    Require.that(
        variable("AWS_ACCESS_KEY_ID").isPresent() && variable("AWS_SECRET_ACCESS_KEY").isPresent(),
        "Put the keys to the store's bucket in AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY.");
    Optional<String> endpoint = variable("AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL");
    String region =
        variable("AWS_REGION", "AWS_DEFAULT_REGION")
            .or(() -> endpoint.map(own -> "us-east-1"))
            .orElseThrow(() -> Require.invalid("Put the region of the bucket in AWS_REGION."));
    S3ClientBuilder s3 =
        S3Client.builder()
            .httpClientBuilder(UrlConnectionHttpClient.builder())
            .credentialsProvider(EnvironmentVariableCredentialsProvider.create())
            // The mode "auto", which a profile can choose, asks the metadata service.
            .defaultsMode(DefaultsMode.STANDARD)
            .region(Region.of(region));
    endpoint.ifPresent(
        url -> {
          Require.that(
              url.matches("https?://[\\w.:/\\[\\]-]+"),
              "AWS_ENDPOINT_URL must be a URL such as https://s3.example.com.");
          s3.endpointOverride(URI.create(url)).forcePathStyle(true);
        });
    return s3.build();
  }
}
