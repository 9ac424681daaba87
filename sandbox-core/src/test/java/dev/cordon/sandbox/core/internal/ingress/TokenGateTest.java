package dev.cordon.sandbox.core.internal.ingress;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import dev.cordon.sandbox.core.internal.Threads;
import dev.cordon.sandbox.core.internal.audit.Details;
import dev.cordon.sandbox.core.internal.audit.Keys;
import dev.cordon.sandbox.core.internal.time.ManualScheduler;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

@Timeout(60)
class TokenGateTest {
  private static final String GET = "GET / HTTP/1.1|Host: $name|Cookie: $cookie|";
  private static final String UPGRADE = GET + "Connection: Upgrade|Upgrade: websocket||";
  private static final String SWITCHED = "HTTP/1.1 101 Switching|Upgrade: websocket||";

  private final ManualScheduler clock = new ManualScheduler(Instant.EPOCH);
  private final PortToken token = new PortToken("/first");
  private final PortToken other = new PortToken("/");
  private final TokenGate gate = new TokenGate(token, clock);
  private final ServerSocket listener = new ServerSocket(0, 9, InetAddress.getLoopbackAddress());
  private final List<Details> events = new CopyOnWriteArrayList<>();
  private final List<Socket> sockets = new ArrayList<>();

  TokenGateTest() throws IOException {}

  private final class Client {
    final Socket socket = new Socket(listener.getInetAddress(), listener.getLocalPort());
    final Socket accepted = listener.accept();
    final CompletableFuture<Passage> passage = new CompletableFuture<>();

    Client(String request) throws IOException {
      sockets.addAll(List.of(socket, accepted));
      new Thread(gate.receive(accepted, (type, event) -> events.add(event), passage::complete))
          .start();
      send(request);
    }

    void send(String text) throws IOException {
      socket.getOutputStream().write(bytes(text));
    }

    String answer() throws IOException {
      // A client that is wrongly let in gets no answer, and no timeout interrupts a socket's read.
      Threads.whenDone(passage, this::stopListening);
      return text(socket.getInputStream().readAllBytes());
    }

    private void stopListening() {
      try {
        socket.shutdownInput();
      } catch (IOException e) {
        throw new UncheckedIOException(e);
      }
    }

    String passedOn() throws IOException {
      socket.shutdownOutput();
      ByteArrayOutputStream sandbox = new ByteArrayOutputStream();
      passage.join().toSandbox(sandbox);
      return text(sandbox.toByteArray());
    }

    String given(String response) throws IOException {
      ByteArrayOutputStream client = new ByteArrayOutputStream();
      passage.join().toClient(new ByteArrayInputStream(bytes(response)), client);
      return text(client.toByteArray());
    }
  }

  private static String cookieOf(PortToken port) {
    return Objects.requireNonNull(port.welcome().get("set-cookie")).replaceFirst(";.*", "");
  }

  private byte[] bytes(String text) {
    return text.replace("|", "\r\n")
        .replace("$name", token.link(80).getAuthority())
        .replace("$token", token.token())
        .replace("$cookie", cookieOf(token))
        .replace("$otherName", other.link(80).getAuthority())
        .replace("$otherToken", other.token())
        .replace("$otherCookie", cookieOf(other))
        .getBytes(ISO_8859_1);
  }

  private String text(byte[] bytes) {
    return new String(bytes, ISO_8859_1)
        .replace("\r\n", "|")
        .replace(token.link(80).getAuthority(), "$name");
  }

  @AfterEach
  void noEventHoldsASecret() throws IOException {
    listener.close();
    for (Socket socket : sockets) {
      socket.close();
    }
    assertThat(events.toString())
        .doesNotContain(token.token(), cookieOf(token), token.link(80).getHost());
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '>',
      textBlock =
          """
          NO_TOKEN > GET / HTTP/1.1|Host: $name||
          NO_TOKEN > GET / HTTP/1.1|Host: localhost|Authorization: Bearer $otherToken||
          NO_TOKEN > GET / HTTP/1.1|Host: localhost|Authorization: Bearer ||
          NO_TOKEN > GET / HTTP/1.1|Host: localhost|Authorization: Bearer $token0||
          NO_TOKEN > GET / HTTP/1.1|Host: $name|Cookie: $otherCookie||
          NO_TOKEN > GET / HTTP/1.1|Host: 127.0.0.1:80|Cookie: $cookie||
          NO_TOKEN > GET /?token=$token HTTP/1.1|Host: $name||
          NO_TOKEN > GET /.cordon/open?token=$otherToken HTTP/1.1|Host: $name|Cookie: $cookie||
          WRONG_HOST > GET /.cordon/open?token=$token HTTP/1.1|Host: 127.0.0.1||
          WRONG_HOST > GET / HTTP/1.1|Host: rebound.test:80|Authorization: Bearer $token||
          WRONG_HOST > GET / HTTP/1.1|Host: $otherName|Cookie: $cookie||
          OTHER_ORIGIN > GET / HTTP/1.1|Host: $name|Cookie: $cookie|Origin: http://example.com||
          OTHER_ORIGIN > GET / HTTP/1.1|Host: $name|Cookie: $cookie|Origin: http://$name80||
          OTHER_ORIGIN > GET / HTTP/1.1|Host: $name|Cookie: $cookie|Origin: null||
          OTHER_ORIGIN > GET / HTTP/1.1|Host: $name|Cookie: $cookie|Sec-Fetch-Site: same-site||
          SERVICE_WORKER > GET /w.js HTTP/1.1|Host: $name|Cookie: $cookie|Service-Worker: script||
          TOKEN_IN_URL > GET /?t=$token HTTP/1.1|Host: $name|Cookie: $cookie||
          MALFORMED > GET / HTTP/1.1|Authorization: Bearer $token||
          MALFORMED > GET / HTTP/1.1|Host: $name|Host: localhost|Cookie: $cookie||
          MALFORMED > GET http://example.com/ HTTP/1.1|Host: $name|Cookie: $cookie||
          MALFORMED > PUT / HTTP/1.1|Host: $name|Cookie: $cookie|Content-Length: 1|Transfer-Encoding: chunked||
          MALFORMED > SSH-2.0-client|
          """)
  void aRefusalIsAnsweredAndRecorded(Rejection why, String request) throws IOException {
    Client client = new Client(request);

    assertThat(client.answer()).startsWith("HTTP/1.1 " + why.status).contains(why.message);
    assertThat(client.passage).isNotDone();
    assertThat(events).map(event -> event.texts().get(Keys.REASON)).containsExactly(why.name());
  }

  @Test
  void aHeadIsBoundedInLengthAndInHeaders() throws IOException {
    assertThat(new Client(GET + "A: " + "a".repeat(33_000)).answer()).startsWith("HTTP/1.1 400");
    assertThat(new Client(GET + "A: a|".repeat(300)).answer()).startsWith("HTTP/1.1 400");
    assertThat(new Client(GET + "A: a|".repeat(150) + "|").passedOn()).startsWith("GET / ");
  }

  @Test
  void theLinkGivesACookieThatIsNotTheToken() throws IOException {
    Client client =
        new Client(
            "GET /.cordon/open?token=$token HTTP/1.1|Host: $name|Sec-Fetch-Site: cross-site||");

    assertThat(client.answer())
        .contains(
            cookieOf(token) + "; Path=/; HttpOnly; SameSite=Strict", "Location: /.cordon/opened")
        .doesNotContain(token.token());
    assertThat(new Client("GET /.cordon/opened HTTP/1.1|Host: $name||").answer())
        .contains("Refresh: 0; url=/first")
        .doesNotContain("Cookie");
    assertThat(client.passage).isNotDone();
  }

  @Test
  void theSandboxSeesNoSecretAndKeepsItsOwnCookiesAndLogin() throws IOException {
    String browser =
        "POST /a?b HTTP/1.1|Host: $name|Origin: http://$name|Authorization: Basic b3du|"
            + "Referer: http://$name/.cordon/open?token=$token|Content-Length: 2|"
            + "Cookie: a=1; $otherCookie; $cookie; b=2||hi";
    String program =
        "PUT / HTTP/1.1|Host: 127.0.0.1:9|authorization: bearer $token|Transfer-Encoding: chunked||"
            + "2|hi|0|Authorization: Bearer $token||";

    assertThat(new Client(browser).passedOn())
        .isEqualTo(
            "POST /a?b HTTP/1.1|Host: $name|Origin: http://$name|Authorization: Basic b3du|"
                + "Content-Length: 2|Cookie: a=1; b=2|Connection: close||hi");
    assertThat(new Client(program).passedOn())
        .isEqualTo(
            "PUT / HTTP/1.1|Host: 127.0.0.1:9|Transfer-Encoding: chunked|Connection:"
                + " close||2|hi|0||");
  }

  @ParameterizedTest
  @ValueSource(strings = {GET + "Connection: keep-alive||", UPGRADE})
  void noSecondRequestRidesOnTheFirst(String first) throws IOException {
    Client client = new Client(first + "GET /pipelined HTTP/1.1|Host: $name||");

    assertThat(client.given("HTTP/1.1 200 OK|Connection: keep-alive|Content-Length: 2||okextra"))
        .isEqualTo(
            "HTTP/1.1 200 OK|Content-Length: 2|Connection: close|Referrer-Policy: same-origin||ok");
    client.send(GET + "|");

    assertThat(client.passedOn()).containsOnlyOnce("GET ").doesNotContain("Cookie");
  }

  @Test
  void bytesPassUnreadOnlyOnAWebSocketThatBothSidesWant() throws IOException {
    Client client = new Client(UPGRADE);
    assertThat(client.given(SWITCHED + "down")).startsWith("HTTP/1.1 101").endsWith("||down");
    client.send("up");
    assertThat(client.passedOn()).endsWith("Upgrade: websocket||up");

    Client plain = new Client(GET + "Connection: Upgrade|Upgrade: h2c||");
    assertThatThrownBy(() -> plain.given(SWITCHED)).hasMessageContaining("not asked for");
    plain.send("up");
    assertThat(plain.passedOn()).endsWith("Host: $name|Connection: close||");
  }

  @Test
  void eachKindOfResponseEndsWhereItShould() throws IOException {
    assertThat(new Client(GET + "|").given("HTTP/1.1 100 Continue||HTTP/1.0 200 OK||to the end"))
        .startsWith("HTTP/1.1 100")
        .endsWith("||to the end");
    assertThat(
            new Client(GET.replace("GET", "HEAD") + "|")
                .given("HTTP/1.1 200 OK|Content-Length: 9||"))
        .contains("Content-Length: 9");
    for (String broken :
        List.of(
            "",
            "hello|",
            "HTTP/1.1 200 OK|Content-Length: 9||short",
            "HTTP/1.1 200 OK|Transfer-Encoding: chunked||2|hi|",
            "HTTP/1.1 200 OK|" + "A: a|".repeat(300) + "|")) {
      assertThatThrownBy(() -> new Client(GET + "|").given(broken)).isInstanceOf(IOException.class);
    }
  }

  @Test
  void clientsThatDawdleAreDismissedAndKeepNobodyOut() throws IOException {
    List<Client> silent = new ArrayList<>();
    for (int count = 0; count < TokenGate.MOST_WAITING; count++) {
      silent.add(new Client(""));
    }
    Client welcome = new Client(GET + "|");
    welcome.passage.join();
    Client slow = new Client("GET / HT");
    await().until(() -> slow.accepted.getInputStream().available() == 0);
    assertThat(silent).filteredOn(client -> client.accepted.isClosed()).containsOnly(silent.get(0));

    clock.advance(TokenGate.TIME_FOR_A_HEAD);

    assertThat(silent).allMatch(client -> client.accepted.isClosed());
    await().until(() -> !events.isEmpty());
    assertThat(events).map(event -> event.texts().get(Keys.REASON)).containsExactly("TOO_SLOW");
    assertThat(welcome.passedOn()).startsWith("GET / ");
  }

  @Test
  void aFloodOfRefusalsIsCountedAndNotListed() throws IOException {
    for (int count = 0; count < 40; count++) {
      new Client("GET / HTTP/1.1|Host: localhost||").answer();
    }
    clock.advance(TokenGate.TIME_FOR_A_HEAD);
    new Client("GET / HTTP/1.1|Host: localhost||").answer();

    assertThat(events).hasSize(21);
    assertThat(events.get(20).texts()).containsEntry(Keys.REFUSED_SO_FAR, "41");
  }

  @Test
  void closingDismissesThoseWhoWaitAndThoseWhoCome() throws IOException {
    Client early = new Client("");
    gate.close();

    assertThat(early.answer()).isEmpty();
    assertThat(new Client("").answer()).isEmpty();
  }
}
