package dev.cordon.sandbox.store.internal;

import static java.util.concurrent.TimeUnit.SECONDS;

import dev.cordon.sandbox.core.internal.Threads;
import java.io.IOException;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.Semaphore;
import javax.sql.DataSource;

/**
 * Runs statements one at a time, each as its own transaction on a connection borrowed for it. So a
 * JVM that freezes holds no lock.
 *
 * <p>They run on Cordon's threads. That bounds the wait for a connection, which JDBC cannot, and
 * keeps them out of any transaction that a framework has bound to the caller's thread.
 */
final class Database {
  interface Row<T> {
    T read(ResultSet row) throws SQLException;
  }

  private interface Work<T> {
    T run(PreparedStatement statement) throws SQLException;
  }

  private static final int CALL_SECONDS = 10;
  private static final int STATEMENT_SECONDS = 8;
  private static final String SERIALIZATION_FAILURE = "40001";

  private final DataSource source;
  // A source that hangs for good costs no more threads than this.
  private final Semaphore places = new Semaphore(64, true);

  Database(DataSource source) {
    this.source = source;
  }

  <T> List<T> query(String sql, Row<T> reader, Object... values) throws IOException {
    return call(
        sql,
        values,
        statement -> {
          List<T> all = new ArrayList<>();
          try (ResultSet rows = statement.executeQuery()) {
            while (rows.next()) {
              all.add(reader.read(rows));
            }
          }
          return all;
        });
  }

  /** Says whether any row was changed. */
  boolean update(String sql, Object... values) throws IOException {
    return call(sql, values, statement -> statement.executeUpdate() > 0);
  }

  private <T> T call(String sql, Object[] values, Work<T> work) throws IOException {
    CompletableFuture<T> result = new CompletableFuture<>();
    Threads.POOL.execute(
        () -> {
          try {
            if (places.tryAcquire(CALL_SECONDS, SECONDS)) {
              try {
                borrow(sql, values, work, result);
              } finally {
                places.release();
              }
            }
          } catch (SQLException | InterruptedException | RuntimeException e) {
            result.completeExceptionally(e);
          }
        });
    if (!Threads.settle(result, Duration.ofSeconds(CALL_SECONDS)) && result.cancel(false)) {
      throw new IOException("PostgreSQL or its pool gave no answer in " + CALL_SECONDS + "s");
    }
    try {
      return result.join();
    } catch (CompletionException e) {
      Throwable failure = e.getCause();
      // A pool says only that it has no connection, and gives the reason as the cause.
      boolean wraps = failure != null && failure.getCause() instanceof SQLException;
      throw new IOException(
          failure == null ? "" : failure.getMessage() + (wraps ? " " + failure.getCause() : ""),
          failure);
    }
  }

  private <T> void borrow(String sql, Object[] values, Work<T> work, CompletableFuture<T> result)
      throws SQLException {
    try (Connection connection = source.getConnection()) {
      boolean autoCommit = connection.getAutoCommit();
      int timeout = connection.getNetworkTimeout();
      connection.setNetworkTimeout(Runnable::run, CALL_SECONDS * 1000);
      connection.setAutoCommit(true);
      try (PreparedStatement statement = connection.prepareStatement(sql)) {
        statement.setQueryTimeout(STATEMENT_SECONDS);
        for (int i = 0; i < values.length; i++) {
          statement.setObject(i + 1, values[i]);
        }
        // Nothing starts once the caller has given up.
        while (!result.isDone()) {
          try {
            result.complete(work.run(statement));
          } catch (SQLException e) {
            // A pool that is set to a stricter isolation reports a lost race so.
            if (!SERIALIZATION_FAILURE.equals(e.getSQLState())) {
              result.completeExceptionally(e);
            }
          }
        }
      } finally {
        connection.setAutoCommit(autoCommit);
        connection.setNetworkTimeout(Runnable::run, timeout);
      }
    }
  }
}
