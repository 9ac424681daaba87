package dev.cordon.sandbox.conformance.internal;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;

/** PostgreSQL behind a port on loopback, which stays the same when the server is restarted. */
public final class PostgresServer implements AutoCloseable {
  public static final String USER = "cordon";
  public static final String PASSWORD = "pg-secret-8Hq2vN";

  private final Path folder;
  private final SocketCanary port;
  private ServerProcess server;

  /** Starts a server in an empty folder, whose path must be short enough for a Unix socket. */
  public PostgresServer(Path folder) throws IOException {
    this.folder = folder;
    Files.writeString(folder.resolve("password"), PASSWORD);
    server = start(folder);
    port =
        new SocketCanary(
            null, client -> ServerProcess.relay(client, folder.resolve(".s.PGSQL.5432")));
  }

  private static ServerProcess start(Path folder) throws IOException {
    Path log = folder.resolve("server.log");
    return new ServerProcess(
        "serve-postgres",
        ServerProcess.CHECKOUT.resolve(".tools/postgres/conda/bin"),
        folder,
        () -> Files.readString(log).contains("ready to accept connections"));
  }

  /** Returns a JDBC URL with the user and no password. */
  public String url() {
    return "jdbc:postgresql://127.0.0.1:" + port.port() + "/postgres?user=" + USER;
  }

  /** Shuts the server down, which drops its connections. */
  public void stop() throws IOException {
    thaw();
    server.stop();
  }

  /** Starts the server again with its data, whether or not it was stopped. */
  public void restart() throws IOException {
    stop();
    server = start(folder);
  }

  /** Stops the server's processes where they are, so that connections stay open and hang. */
  public void freeze() throws IOException {
    server.signal("STOP");
  }

  public void thaw() throws IOException {
    server.signal("CONT");
  }

  @Override
  public void close() throws IOException {
    port.close();
    stop();
  }
}
