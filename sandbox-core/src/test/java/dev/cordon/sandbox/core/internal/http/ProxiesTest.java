package dev.cordon.sandbox.core.internal.http;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.cordon.sandbox.Secret;
import dev.cordon.sandbox.core.UpstreamProxy;
import dev.cordon.sandbox.core.internal.egress.ProxyRoute;
import dev.cordon.sandbox.internal.Host;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.net.URI;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

class ProxiesTest {
  private static String choice(UpstreamProxy upstream, Map<String, String> env, String host) {
    return new Proxies(upstream, env::get)
        .choose(URI.create("https://" + host + "/v2/"))
        .map(proxy -> proxy.host() + ":" + proxy.port())
        .orElse("none");
  }

  @Test
  void theUpstreamProxyOutranksTheVariableAndKeepsItsDirectRanges() {
    UpstreamProxy upstream =
        UpstreamProxy.builder(URI.create("http://up.test:1"))
            .direct("192.0.2.0/24")
            .resolvesNames()
            .build();
    Map<String, String> env = Map.of("https_proxy", "env.test");
    assertThat(choice(null, env, "registry.test")).isEqualTo("env.test:80");
    assertThat(choice(upstream, env, "registry.test")).isEqualTo("up.test:1");
    assertThat(choice(upstream, env, "198.51.100.1")).isEqualTo("up.test:1");
    for (String host : List.of("192.0.2.7", "localhost:5000", "127.0.0.1", "[::1]")) {
      assertThat(choice(upstream, env, host)).as(host).isEqualTo("none");
    }
  }

  @Test
  void noProxyTakesNamesPortsAndRanges() {
    Map<String, String> env =
        Map.of(
            "HTTPS_PROXY", "http://env.test:3128/",
            "NO_PROXY", "a.test, .B.test,*.c.test,d.test:5000,192.0.2.0/24,2001:db8::1,no/sense,");
    for (String host :
        "a.test x.a.test:1 b.test x.b.test x.c.test d.test:5000 192.0.2.9 [2001:db8::1]"
            .split(" ")) {
      assertThat(choice(null, env, host)).as(host).isEqualTo("none");
    }
    for (String host : List.of("xa.test", "a.test.example.com", "d.test", "198.51.100.1")) {
      assertThat(choice(null, env, host)).as(host).isEqualTo("env.test:3128");
    }
    assertThat(choice(null, Map.of("HTTPS_PROXY", "env.test", "no_proxy", "*"), "a.test"))
        .isEqualTo("none");
  }

  @Test
  void aProxyThatCannotBeUsedIsRefusedWithoutItsPassword() {
    for (String bad : List.of("socks5://u:hidden@p.test:1", "http://u:hidden word@p.test")) {
      assertThatThrownBy(() -> choice(null, Map.of("HTTPS_PROXY", bad), "a.test"))
          .hasMessageContaining("HTTPS_PROXY")
          .hasMessageNotContaining("hidden");
    }
  }

  @Test
  void theLoginIsAddedOnlyForWhoeverHasTheTicket() throws IOException {
    try (ServerSocket proxy = new ServerSocket(0, 0, InetAddress.getLoopbackAddress());
        ProxyLogin relay =
            new ProxyLogin(
                new ProxyRoute(
                    Host.of(proxy.getInetAddress()), proxy.getLocalPort(), null, List.of(), true),
                Secret.of("u:p"));
        Socket stranger = connect(relay, "Ticket 1")) {
      assertThat(stranger.getInputStream().read()).isNegative();
      try (Socket own = connect(relay, relay.ticket);
          Socket passed = proxy.accept()) {
        own.shutdownOutput();
        assertThat(passed.getInputStream()).hasContent(request("Basic dTpw"));
      }
    }
  }

  private static Socket connect(ProxyLogin relay, String ticket) throws IOException {
    Socket socket = new Socket(relay.address().getAddress(), relay.address().getPort());
    socket.getOutputStream().write(request(ticket).getBytes(UTF_8));
    return socket;
  }

  private static String request(String login) {
    return "CONNECT a.test:443 HTTP/1.1\r\nProxy-Authorization: " + login + "\r\n\r\n";
  }
}
