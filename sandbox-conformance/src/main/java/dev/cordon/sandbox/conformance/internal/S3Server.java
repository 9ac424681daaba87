package dev.cordon.sandbox.conformance.internal;

import java.io.IOException;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;

/** SeaweedFS, which checks signatures, behind a plain port and a TLS port on loopback. */
public final class S3Server implements AutoCloseable {
  public static final Path TOOLS = ServerProcess.CHECKOUT.resolve(".tools/s3");
  public static final String KEY_ID = "AKIAREALKEYID7Q4WXYZ";
  public static final String KEY = "real/secret+Wd4mT2vB8key";

  public final TestAuthority authority = new TestAuthority();
  public final SocketCanary plain;
  public final SocketCanary tls;
  private final ServerProcess weed;

  /** Starts a server with no buckets, in an empty folder. */
  public S3Server(Path folder) throws IOException {
    Path socket = folder.resolve("s3.sock");
    Files.writeString(
        folder.resolve("keys.json"),
        """
        {"identities": [{"name": "test", "actions": ["Admin", "Read", "Write", "List", "Tagging"],
          "credentials": [{"accessKey": "%s", "secretKey": "%s"}]}]}
        """
            .formatted(KEY_ID, KEY));
    weed =
        new ServerProcess(
            "serve-s3", TOOLS.resolve("conda/bin/weed"), folder, () -> Files.exists(socket));
    SocketCanary.Script relay = client -> ServerProcess.relay(client, socket);
    plain = new SocketCanary(null, relay);
    tls = new SocketCanary(authority.server("s3.example.com"), relay);
  }

  /** Returns the plain port's address, for a client that names buckets in the path. */
  public URI endpoint() {
    return URI.create("http://127.0.0.1:" + plain.port());
  }

  @Override
  public void close() throws IOException {
    plain.close();
    tls.close();
    weed.stop();
  }
}
