package dev.cordon.sandbox.core.internal.egress;

import static dev.cordon.sandbox.core.internal.time.TestClock.eventually;
import static java.nio.charset.StandardCharsets.US_ASCII;
import static java.time.Duration.ofSeconds;
import static java.util.concurrent.TimeUnit.SECONDS;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.cordon.sandbox.Approval;
import dev.cordon.sandbox.ApprovalRequest;
import dev.cordon.sandbox.AuditEvent.Type;
import dev.cordon.sandbox.Denial;
import dev.cordon.sandbox.Denial.Reason;
import dev.cordon.sandbox.Limits;
import dev.cordon.sandbox.SandboxSpec;
import java.io.IOException;
import java.net.Socket;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

/** Connections that are held for an approver. The testkit's ApprovalTest has the decisions. */
class GatewayApprovalTest {
  private record Open(ApprovalRequest request, CompletableFuture<Approval> answer, Thread thread) {}

  private final KeepAliveServer server = new KeepAliveServer();
  private final EchoServer echo = new EchoServer("api.test");
  private final String api = "api.test:" + server.port();
  private final BlockingQueue<Open> questions = new LinkedBlockingQueue<>();
  private final AtomicInteger asked = new AtomicInteger();
  private final SandboxSpec.Builder spec =
      SandboxSpec.builder()
          .trust(EchoServer.AUTHORITY.certificate())
          .approver(
              request -> {
                Open open = new Open(request, new CompletableFuture<>(), Thread.currentThread());
                asked.incrementAndGet();
                questions.add(open);
                // It ignores interrupts, so that it can answer late.
                return open.answer.join();
              });
  private GatewayRig rig;

  @AfterEach
  void close() throws IOException {
    server.close();
    echo.close();
    rig.close();
    questions.forEach(open -> open.answer.complete(Approval.deny()));
    eventually(() -> rig.heap.held() == 0);
  }

  private Open next() throws InterruptedException {
    Open open = questions.poll(30, SECONDS);
    assertThat(open).isNotNull();
    return open;
  }

  private ApprovalRequest answer(Approval answer) throws InterruptedException {
    Open open = next();
    open.answer.complete(answer);
    return open.request;
  }

  private void awaitHeld(int count) {
    eventually(() -> rig.clock.timers.stream().filter(ofSeconds(45)::equals).count() > count);
  }

  private static String status(Socket socket) throws IOException {
    return KeepAliveServer.until(socket.getInputStream(), "\r\n\r\n").substring(9, 12);
  }

  private Socket plain(String host, String path) throws IOException {
    return rig.send("GET http://" + host + ":" + echo.port() + path);
  }

  @Test
  void onceIsOneRequestOfAKeptConnection() throws Exception {
    rig = new GatewayRig(spec.inspectAllTls());
    Socket client = rig.send("GET https://" + api + "/a?secret=1");
    assertThat(answer(Approval.once())).hasToString("GET https://" + api + "/a");
    assertThat(status(client)).isEqualTo("200");
    KeepAliveServer.until(client.getInputStream(), "\n");

    client
        .getOutputStream()
        .write(("GET /a?secret=1 HTTP/1.1\r\nHost: " + api + "\r\n\r\n").getBytes(US_ASCII));
    answer(Approval.deny());
    assertThat(status(client)).isEqualTo("403");
    assertThat(server.requests).hasSize(1);
  }

  @Test
  void onceIsOneStreamAndTheSessionsRuleReleasesTheRest() throws Exception {
    rig = new GatewayRig(spec.inspectAllTls());
    FramePeer client =
        FramePeer.client(
            GatewayRig.secure(
                rig.connect("api.test", server.port()), "api.test", GatewayRig.AUTHORITY));
    List<Integer> streams = new ArrayList<>();
    for (int i = 0; i < 5; i++) {
      streams.add(
          client.open(
              true, List.of(":method=GET", ":scheme=https", ":authority=" + api, ":path=/a")));
    }
    client.flush();
    awaitHeld(5);
    answer(Approval.once());
    Open second = next();
    rig.awaitRequestsEnded(1);
    assertThat(server.requests).hasSize(1);

    assertThat(second.request.rule()).isEqualTo("GET,HEAD " + api);
    second.answer.complete(Approval.forSession());
    for (int stream : streams) {
      assertThat(client.answer(stream)).isEqualTo("200 /a");
    }
    assertThat(asked).hasValue(2);
  }

  @Test
  void tlsThatPassesThroughIsAskedAboutByConnection() throws Exception {
    rig = new GatewayRig(spec);
    CompletableFuture<ApprovalRequest> seen = new CompletableFuture<>();
    GatewayRig.inBackground(
        () -> {
          try {
            seen.complete(answer(Approval.once()));
            answer(Approval.deny());
          } catch (InterruptedException e) {
            throw new IOException(e);
          }
        });
    // Trusting the server's own authority alone shows that the gateway did not end it.
    GatewayRig.secure(rig.connect("api.test", server.port()), "api.test", EchoServer.AUTHORITY);
    assertThat(seen.get().method()).isEmpty();
    assertThat(seen.get()).hasToString("https://" + api);

    Socket second = rig.connect("api.test", server.port());
    assertThatThrownBy(() -> GatewayRig.secure(second, "api.test", EchoServer.AUTHORITY))
        .isInstanceOf(IOException.class);
    assertThat(rig.denials).extracting(Denial::reason).containsExactly(Reason.REFUSED);

    Socket fronted = rig.connect("other.test", server.port());
    assertThatThrownBy(() -> GatewayRig.secure(fronted, "api.test", EchoServer.AUTHORITY))
        .isInstanceOf(IOException.class);
    assertThat(asked).hasValue(2);
  }

  @Test
  void otherBytesAndSilenceAreAskedAboutAsRawTcp() throws Exception {
    rig = new GatewayRig(spec);
    Socket talks = rig.connect("api.test", echo.port());
    talks.getOutputStream().write("PING\r\n\r\n".getBytes(US_ASCII));
    assertThat(answer(Approval.once()).rule()).isEqualTo("tcp://api.test:" + echo.port());
    assertThat(talks.getInputStream()).asString(US_ASCII).endsWith("PING\r\n\r\n");

    Socket listens = rig.connect("api.test", echo.port());
    assertThat(answer(Approval.deny()).scheme()).isEqualTo("tcp");
    assertThat(listens.getInputStream().read()).isEqualTo(-1);
    assertThat(echo.connections).hasValue(1);
  }

  @Test
  void aBlankLineDoesNotGetAForbiddenWebSocketAskedAboutAsRawTcp() throws Exception {
    rig = new GatewayRig(spec.forbidWebSockets().approver(request -> Approval.once()));
    Socket client = rig.connect("api.test", echo.port());
    String head = "\r\nGET / HTTP/1.1\r\nHost: api.test\r\nUpgrade: websocket\r\n\r\n";
    client.getOutputStream().write(head.getBytes(US_ASCII));
    status(client);
    assertThat(echo.connections).hasValue(0);
    assertThat(rig.denials.get(0).message()).contains("asks for a WebSocket");
  }

  @Test
  void aMethodThatNoRuleCanNameIsNotAskedAbout() throws Exception {
    rig = new GatewayRig(spec.approver(request -> Approval.once()));
    String url = " http://api.test:" + echo.port() + "/";
    assertThat(status(rig.send("PEEK" + url, "X-HTTP-Method-Override: DELETE"))).isEqualTo("403");
    assertThat(rig.events(Type.APPROVAL)).isEmpty();
    assertThat(status(rig.send("OPTIONS" + url))).isEqualTo("200");
  }

  @Test
  void nothingIsLookedUpBeforeAYesAndAYesDoesNotOpenTheGuard() throws Exception {
    rig = new GatewayRig(spec);
    Socket client = plain("unpinned.test", "/");
    Open open = next();
    assertThat(rig.lookups).isEmpty();
    assertThat(rig.events(Type.DNS_QUESTION).get(0)).containsEntry("decision", "deferred");
    open.answer.complete(Approval.forSession());
    assertThat(status(client)).isEqualTo("403");
    assertThat(rig.lookups).containsExactly("unpinned.test");
    assertThat(rig.denials).extracting(Denial::reason).containsExactly(Reason.ADDRESS_REFUSED);
    assertThat(echo.connections).hasValue(0);
  }

  @Test
  void aYesReachesAPrivateNetworkThatThePolicyHasOpened() throws Exception {
    rig = new GatewayRig(spec.privateNetwork("127.0.0.0/8"));
    Socket client = plain("unpinned.test", "/");
    answer(Approval.once());
    assertThat(status(client)).isEqualTo("200");
  }

  @Test
  void aLateYesGrantsNothing() throws Exception {
    rig = new GatewayRig(spec);
    Socket client = plain("api.test", "/");
    Open open = next();
    rig.clock.advance(ofSeconds(45));
    assertThat(status(client)).isEqualTo("403");
    open.answer.complete(Approval.forSession());
    open.thread.join();
    assertThat(rig.egress.allowlist()).isEmpty();
    assertThat(rig.events(Type.APPROVAL)).extracting(e -> e.get("answer")).containsOnly("timeout");
  }

  @Test
  void lockDownWithdrawsAnOpenQuestionAndNoOtherFollows() throws Exception {
    rig = new GatewayRig(spec);
    plain("api.test", "/");
    Open open = next();
    plain("other.test", "/");
    awaitHeld(2);
    rig.egress.lockDown();
    assertThat(rig.denials)
        .anyMatch(denial -> denial.message().contains("closed before an answer"));
    open.answer.complete(Approval.forSession());
    open.thread.join();
    assertThatThrownBy(() -> rig.resolve("api.test")).hasMessage("NXDOMAIN");
    assertThat(rig.egress.allowlist()).isEmpty();
    assertThat(rig.events(Type.APPROVAL))
        .extracting(e -> e.get("answer"))
        .containsExactly("withdrawn");
    assertThat(asked).hasValue(1);
    assertThat(echo.connections).hasValue(0);
  }

  @Test
  void replacingTheRulesCutsWhatWasAllowedOnce() throws Exception {
    rig = new GatewayRig(spec);
    Socket client = plain("api.test", "/endless");
    answer(Approval.once());
    assertThat(status(client)).isEqualTo("200");
    plain("other.test", "/");
    answer(Approval.forSession());
    rig.awaitRequestsEnded(1);
    assertThat(rig.denials).isEmpty();

    rig.egress.setAllowlist(List.of(), () -> {});
    assertThat(client.getInputStream().readAllBytes()).isEmpty();
    assertThat(rig.denials).hasSize(1);
  }

  @Test
  void aClientThatGivesUpSendsNothingAndItsRetryJoinsTheQuestion() throws Exception {
    rig = new GatewayRig(spec);
    Socket first = plain("api.test", "/a");
    Open open = next();
    first.close();
    eventually(() -> !rig.denials.isEmpty());
    assertThat(rig.denials.get(0).message()).contains("ended before there was an answer");

    Socket retry = plain("api.test", "/a");
    awaitHeld(2);
    open.answer.complete(Approval.once());
    assertThat(status(retry)).isEqualTo("200");
    assertThat(echo.heads).hasSize(1);
    assertThat(asked).hasValue(1);
  }

  @Test
  void aFloodLeavesTheAddressesAndThePlacesOfWhatIsAllowed() throws Exception {
    spec.limits(Limits.builder().connections(8).dnsQuestions(10_000).build());
    rig = new GatewayRig(spec.allow("http://api.test:" + echo.port()));
    String address = rig.resolve("api.test");
    for (int i = 0; i < 800; i++) {
      assertThat(rig.resolve("n" + i + ".test")).isNotEqualTo(address);
    }
    assertThat(asked).hasValue(0);
    for (int i = 0; i < 4; i++) {
      plain("n" + i + ".test", "/");
    }
    awaitHeld(4);
    for (int i = 4; i < 30; i++) {
      try (Socket turnedAway = plain("n" + i + ".test", "/")) {
        assertThat(status(turnedAway)).isEqualTo("503");
      }
    }
    assertThat(status(plain("api.test", "/"))).isEqualTo("200");
    assertThat(rig.resolve("api.test")).isEqualTo(address);
    eventually(() -> !questions.isEmpty());
    assertThat(asked).hasValue(1);
    assertThat(rig.lookups).isEmpty();
  }
}
