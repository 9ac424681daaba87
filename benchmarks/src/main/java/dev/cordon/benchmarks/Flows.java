package dev.cordon.benchmarks;

import static dev.cordon.benchmarks.Bench.SPEC;
import static dev.cordon.benchmarks.Bench.expect;
import static dev.cordon.benchmarks.Bench.output;
import static dev.cordon.benchmarks.Series.interleaved;
import static dev.cordon.benchmarks.Series.millis;

import com.sun.net.httpserver.HttpServer;
import dev.cordon.sandbox.Limits;
import dev.cordon.sandbox.SandboxSession;
import dev.cordon.sandbox.SandboxSpec;
import dev.cordon.sandbox.core.Sandboxes;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.List;
import java.util.Random;
import java.util.concurrent.CompletableFuture;

/** The rows that move many bytes. */
final class Flows {
  private static final int MIB = 1 << 20;
  private static final long SIZE = 256L * MIB;

  private final Bench bench;
  private final byte[] block = new byte[MIB];

  Flows(Bench bench) {
    this.bench = bench;
    new Random(1).nextBytes(block);
  }

  private void fill(OutputStream out) throws IOException {
    for (long done = 0; done < SIZE; done += block.length) {
      out.write(block);
    }
  }

  private static void drain(InputStream in) throws IOException {
    byte[] buffer = new byte[MIB];
    for (long left = SIZE; left > 0; ) {
      int count = in.read(buffer);
      expect(count > 0, "The bytes ended early");
      left -= count;
    }
  }

  /** The 256 MiB count once, whether they go one way or both. */
  private static double megabytesASecond(Series.Work work) throws Exception {
    return SIZE / 1e3 / millis(work);
  }

  void bytes() throws Exception {
    HttpServer server =
        HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), 0);
    server.createContext(
        "/",
        exchange -> {
          exchange.sendResponseHeaders(200, SIZE);
          try (OutputStream out = exchange.getResponseBody()) {
            fill(out);
          }
        });
    server.start();
    String url = "http://files.example.com:" + server.getAddress().getPort();
    SandboxSpec spec =
        SPEC.toBuilder()
            .allow(url)
            .host("files.example.com", "127.0.0.1")
            .limits(Limits.builder().bandwidth(1L << 40).build())
            .build();
    try (Sandboxes sandboxes = bench.audited().build();
        SandboxSession session = sandboxes.open(spec)) {
      List<Series> sides =
          interleaved(1, 7, () -> files(session), () -> download(session, url), this::cat);
      bench.table.atLeast(0.5, "files", "MB/s", sides.get(0), sides.get(2));
      bench.table.atLeast(0.3, "egress", "MB/s", sides.get(1), sides.get(2));
    } finally {
      server.stop(0);
    }
  }

  private double files(SandboxSession session) throws Exception {
    double rate =
        megabytesASecond(
            () -> {
              try (OutputStream out = session.files().openWrite("big")) {
                fill(out);
              }
              try (InputStream in = session.files().openRead("big")) {
                drain(in);
              }
            });
    session.files().delete("big");
    return rate;
  }

  private static double download(SandboxSession session, String url) throws Exception {
    String curl = "curl -sS -o /dev/null -w '%{size_download}' " + url;
    return megabytesASecond(
        () -> expect(output(session.exec(curl)).equals("" + SIZE), "The download was cut"));
  }

  private double cat() throws Exception {
    Process cat = Bare.start(bench.scratch, "do", "cat");
    OutputStream in = cat.getOutputStream();
    // The sandbox's start is not counted.
    in.write('!');
    in.flush();
    expect(cat.getInputStream().read() == '!', "cat did not start");
    double rate =
        megabytesASecond(
            () -> {
              CompletableFuture<Void> feeding =
                  CompletableFuture.runAsync(
                      () -> {
                        try (in) {
                          fill(in);
                        } catch (IOException e) {
                          throw new UncheckedIOException(e);
                        }
                      });
              drain(cat.getInputStream());
              feeding.join();
            });
    expect(cat.waitFor() == 0, "cat failed");
    return rate;
  }
}
