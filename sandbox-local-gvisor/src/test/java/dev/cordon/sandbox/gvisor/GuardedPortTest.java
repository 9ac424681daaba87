package dev.cordon.sandbox.gvisor;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;
import static org.junit.jupiter.api.Assumptions.abort;

import dev.cordon.sandbox.AuditEvent;
import dev.cordon.sandbox.Command;
import dev.cordon.sandbox.ForwardedPort;
import dev.cordon.sandbox.GuardedPort;
import dev.cordon.sandbox.SandboxException;
import dev.cordon.sandbox.SandboxSession;
import dev.cordon.sandbox.core.Sandboxes;
import java.io.IOException;
import java.net.BindException;
import java.net.ConnectException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse.BodyHandlers;
import java.time.Duration;
import java.util.Queue;
import java.util.Random;
import java.util.concurrent.ConcurrentLinkedQueue;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

@ExtendWith(NeedsGvisor.class)
@Tag("gvisor")
class GuardedPortTest {
  private final Site site = new Site();
  private final Queue<AuditEvent> events = new ConcurrentLinkedQueue<>();
  private final Sandboxes sandboxes = site.sandboxes().audit(events::add).build();
  private final SandboxSession session = sandboxes.open(Site.SPEC);

  @AfterEach
  void nothingIsLeft() throws IOException {
    session.close();
    assertThat(session.teardown().orElseThrow().isClean()).isTrue();
    sandboxes.close();
    site.close();
  }

  private static void assertServesOnlyWithTheToken(SandboxSession session, GuardedPort port)
      throws Exception {
    byte[] content = new byte[3 << 20];
    new Random(1).nextBytes(content);
    session.files().write("data", content);
    session.start(Command.shell("python3 -m http.server -b 127.0.0.1 8000").build());
    HttpClient client = HttpClient.newHttpClient();
    HttpRequest.Builder request =
        HttpRequest.newBuilder(
            URI.create("http://127.0.0.1:" + port.address().getPort() + "/data"));

    assertThat(client.send(request.build(), BodyHandlers.ofString()).statusCode()).isEqualTo(401);
    request.header("Authorization", "Bearer " + port.token());
    await()
        .atMost(Duration.ofMinutes(1))
        .ignoreExceptionsInstanceOf(IOException.class)
        .untilAsserted(
            () ->
                assertThat(client.send(request.build(), BodyHandlers.ofByteArray()).body())
                    .isEqualTo(content));
  }

  @Test
  void onlyAProgramWithTheTokenGetsAFile() throws Exception {
    GuardedPort port = session.forwardWithToken(8000);

    assertServesOnlyWithTheToken(session, port);
    assertThat(events).anyMatch(event -> "NO_TOKEN".equals(event.details().get("reason")));
    assertThat(events + port.toString())
        .contains("guarded=true")
        .doesNotContain(port.token(), port.link().getHost());
  }

  @Test
  @SuppressWarnings("AddressSelection")
  void nobodyElseCanListenWhereABrowserTriesFirst() throws IOException {
    InetAddress ipv6 = InetAddress.getByName("::1");
    // A number that is free on 127.0.0.1, where other tests listen at the same time.
    ForwardedPort free = session.forward(8000);
    try (ServerSocket earlier = listenOn(ipv6, free.address().getPort())) {
      free.close();
      assertThatThrownBy(() -> session.forwardWithToken(8000, earlier.getLocalPort()))
          .hasMessageContaining("::1");
    }
    GuardedPort port = session.forwardWithToken(8000);
    int number = port.address().getPort();

    assertThatThrownBy(() -> new ServerSocket(number, 1, ipv6).close())
        .isInstanceOf(BindException.class);
    assertThatThrownBy(() -> new Socket(ipv6, number).close()).isInstanceOf(ConnectException.class);
    port.close();
    new ServerSocket(number, 1, ipv6).close();
  }

  @Test
  void aJvmThatCannotHoldThatPlaceGivesNoLinkButTakesTheToken() throws Exception {
    site.env.put("JAVA_TOOL_OPTIONS", "-Djava.net.preferIPv4Stack=true");
    try (ChildJvm child = new ChildJvm(site, false, "256m", WithoutIpv6.class)) {
      // This fails if the child's own assertions did.
      child.finish();
    }
  }

  static final class WithoutIpv6 {
    private WithoutIpv6() {}

    public static void main(String[] args) throws Exception {
      try (Site site = new Site();
          Sandboxes sandboxes = site.sandboxes().build();
          SandboxSession session = sandboxes.open(Site.SPEC)) {
        GuardedPort port = session.forwardWithToken(8000);

        assertThatThrownBy(port::link)
            .isInstanceOfSatisfying(
                SandboxException.class,
                refusal -> assertThat(refusal.code()).isEqualTo(SandboxException.Code.UNSUPPORTED))
            .hasMessageContainingAll("preferIPv4Stack", "token()");
        assertServesOnlyWithTheToken(session, port);
      }
    }
  }

  private static ServerSocket listenOn(InetAddress address, int port) {
    try {
      return new ServerSocket(port, 1, address);
    } catch (IOException e) {
      return abort("This machine has no IPv6.");
    }
  }
}
