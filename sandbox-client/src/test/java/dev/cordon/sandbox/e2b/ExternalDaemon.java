package dev.cordon.sandbox.e2b;

import com.sun.net.httpserver.HttpExchange;
import dev.cordon.sandbox.client.Machines;
import java.io.IOException;
import java.io.InputStream;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.util.List;
import java.util.Locale;
import java.util.Set;

/**
 * Passes requests on to another implementation of the daemon.
 *
 * <p>The system property names a program. Its arguments are a command that runs whatever follows in
 * a machine with no route out. It starts the daemon that way, prints a loopback port that leads to
 * it, and destroys the machine on SIGTERM.
 */
final class ExternalDaemon implements Daemon {
  private static final HttpClient CLIENT =
      HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1).build();
  private static final Set<String> PER_HOP = Set.of("host", "connection", "content-length");

  private final Process machine;
  private final int port;

  ExternalDaemon() throws IOException {
    machine =
        Machines.builder(List.of(Machines.DAEMON), List.of())
            .redirectError(ProcessBuilder.Redirect.INHERIT)
            .start();
    port = Integer.parseInt(machine.inputReader().readLine());
  }

  @Override
  public void serve(HttpExchange exchange) throws IOException, InterruptedException {
    HttpRequest.Builder request =
        HttpRequest.newBuilder(URI.create("http://127.0.0.1:" + port + exchange.getRequestURI()))
            .POST(HttpRequest.BodyPublishers.ofByteArray(exchange.getRequestBody().readAllBytes()));
    exchange
        .getRequestHeaders()
        .forEach(
            (name, values) -> {
              if (!PER_HOP.contains(name.toLowerCase(Locale.ROOT))) {
                values.forEach(value -> request.header(name, value));
              }
            });
    HttpResponse<InputStream> response =
        CLIENT.send(request.build(), HttpResponse.BodyHandlers.ofInputStream());
    for (String name : List.of("Content-Type", "Content-Encoding")) {
      response
          .headers()
          .firstValue(name)
          .ifPresent(v -> exchange.getResponseHeaders().set(name, v));
    }
    exchange.sendResponseHeaders(response.statusCode(), 0);
    try (InputStream from = response.body()) {
      byte[] chunk = new byte[64 * 1024];
      for (int count = from.read(chunk); count >= 0; count = from.read(chunk)) {
        exchange.getResponseBody().write(chunk, 0, count);
        exchange.getResponseBody().flush();
      }
    }
  }

  @Override
  public void destroy() throws InterruptedException {
    Machines.stop(machine);
  }
}
