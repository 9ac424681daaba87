package dev.cordon.sandbox.client.internal;

import static org.assertj.core.api.Assertions.assertThat;

import okhttp3.HttpUrl;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Nothing here is resolved or connected to. */
class UrlsTest {
  private static final String REMOTE = "https://api.example.com";

  private static boolean mayFollow(String api, String named) {
    return Urls.mayFollow(HttpUrl.get(api), HttpUrl.get(named));
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "localhost", "LOCALHOST.", "a.localhost", "127.0.0.1", "127.9.9.9.", "0.0.0.0", "[::]",
        "[0:0::0]", "[::1]", "[::ffff:127.0.0.1]", "[::ffff:0:0]", "0", "127.1", "2130706433",
        "0x7f000001", "0177.0.0.1"
      })
  void aRemoteApiCannotNameThisMachine(String host) {
    assertThat(mayFollow(REMOTE, "https://" + host)).isFalse();
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "proxy.example.com",
        "localhost.example.com",
        "127.example.com",
        "192.0.2.1",
        "[2001:db8::1]"
      })
  void anotherHostMustHaveHttps(String host) {
    assertThat(mayFollow(REMOTE, "https://" + host)).isTrue();
    assertThat(mayFollow(REMOTE, "http://" + host)).isFalse();
    assertThat(mayFollow("http://localhost", "http://" + host)).isFalse();
  }

  @Test
  void anApiOnLoopbackMayNameLoopback() {
    assertThat(mayFollow("http://localhost", "http://127.0.0.1:4000")).isTrue();
    assertThat(mayFollow("http://localhost", "http://0.0.0.0:4000")).isFalse();
  }
}
