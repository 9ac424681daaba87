package dev.cordon.sandbox.store;

import com.zaxxer.hikari.HikariDataSource;
import dev.cordon.sandbox.conformance.internal.PostgresServer;
import dev.cordon.sandbox.conformance.internal.S3Server;
import java.net.URI;
import software.amazon.awssdk.auth.credentials.AwsBasicCredentials;
import software.amazon.awssdk.auth.credentials.StaticCredentialsProvider;
import software.amazon.awssdk.awscore.defaultsmode.DefaultsMode;
import software.amazon.awssdk.regions.Region;
import software.amazon.awssdk.services.s3.S3Client;

/** Clients of the test servers. */
public final class Pools {
  private Pools() {}

  /** Returns a pool with the settings that are hardest on a library. */
  public static HikariDataSource database(String url) {
    HikariDataSource pool = new HikariDataSource();
    pool.setJdbcUrl(url);
    pool.setPassword(PostgresServer.PASSWORD);
    pool.setAutoCommit(false);
    pool.setTransactionIsolation("TRANSACTION_SERIALIZABLE");
    pool.setMaximumPoolSize(3);
    pool.setConnectionTimeout(3000);
    return pool;
  }

  public static S3Client s3(URI endpoint) {
    return s3(endpoint, S3Server.KEY);
  }

  static S3Client s3(URI endpoint, String key) {
    return S3Client.builder()
        .endpointOverride(endpoint)
        .forcePathStyle(true)
        .region(Region.US_EAST_1)
        .defaultsMode(DefaultsMode.STANDARD)
        .credentialsProvider(
            StaticCredentialsProvider.create(AwsBasicCredentials.create(S3Server.KEY_ID, key)))
        .build();
  }
}
