package dev.cordon.sandbox.client.internal;

import static com.github.tomakehurst.wiremock.client.WireMock.post;
import static com.github.tomakehurst.wiremock.client.WireMock.status;
import static org.awaitility.Awaitility.await;

import com.github.tomakehurst.wiremock.WireMockServer;
import com.github.tomakehurst.wiremock.core.WireMockConfiguration;
import dev.cordon.sandbox.Identity;
import dev.cordon.sandbox.SandboxSpec;
import dev.cordon.sandbox.Secret;
import dev.cordon.sandbox.e2b.internal.E2bApi;
import dev.cordon.sandbox.e2b.internal.E2bProvider;
import java.time.Duration;
import java.util.concurrent.atomic.AtomicBoolean;
import okhttp3.HttpUrl;
import org.junit.jupiter.api.Test;

class BackstopTest {
  @Test
  void renewalGoesOnAfterASuccessAndAfterAFailure() {
    WireMockServer server =
        new WireMockServer(WireMockConfiguration.options().bindAddress("127.0.0.1").dynamicPort());
    server.start();
    Duration minute = Duration.ofMinutes(1);
    Identity identity = SandboxSpec.builder().agent("test").build().identity();
    try (Transport transport = new Transport(minute)) {
      HttpUrl url = HttpUrl.get("http://127.0.0.1:" + server.port());
      ControlApi<?> api =
          new E2bApi(
              new ControlApi.Deployment(transport, url, "owner"),
              new Account(E2bProvider.E2B, Secret.of("key"), identity, minute),
              "sbx-1",
              new AtomicBoolean());
      long end = System.nanoTime() + Duration.ofHours(1).toNanos();
      TimeoutRenewer renewer = new TimeoutRenewer(api, "ibox", end, Duration.ofMillis(20));
      server.stubFor(post("/sandboxes/ibox/timeout").willReturn(status(204)));
      renewer.start();
      try {
        for (int status : new int[] {204, 402}) {
          server.stubFor(post("/sandboxes/ibox/timeout").willReturn(status(status)));
          await()
              .atMost(minute)
              .until(
                  () ->
                      server.getAllServeEvents().stream()
                              .filter(event -> event.getResponse().getStatus() == status)
                              .count()
                          >= 2);
        }
      } finally {
        renewer.stop();
      }
    } finally {
      server.stop();
    }
  }
}
