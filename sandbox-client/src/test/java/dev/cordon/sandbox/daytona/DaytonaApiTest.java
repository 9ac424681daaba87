package dev.cordon.sandbox.daytona;

import static com.github.tomakehurst.wiremock.client.WireMock.aResponse;
import static com.github.tomakehurst.wiremock.client.WireMock.absent;
import static com.github.tomakehurst.wiremock.client.WireMock.delete;
import static com.github.tomakehurst.wiremock.client.WireMock.equalTo;
import static com.github.tomakehurst.wiremock.client.WireMock.get;
import static com.github.tomakehurst.wiremock.client.WireMock.post;
import static com.github.tomakehurst.wiremock.client.WireMock.urlPathEqualTo;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import com.github.tomakehurst.wiremock.http.Fault;
import dev.cordon.sandbox.Capabilities.Isolation;
import dev.cordon.sandbox.Limits;
import dev.cordon.sandbox.SandboxException.Code;
import dev.cordon.sandbox.Secret;
import dev.cordon.sandbox.core.spi.Driver;
import dev.cordon.sandbox.core.spi.Machine;
import java.io.IOException;
import java.net.URI;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Creation, errors, limits, paging, the deadline and teardown. */
class DaytonaApiTest extends MockedDaytona {
  private static final long MIB = 1 << 20;

  @Test
  void aSandboxIsAskedForWithNoNetworkADeadlineAndNoIdentity() throws IOException {
    boot(
        driver(
            backend()
                .snapshot("analyst-1")
                .region("eu")
                .apiKey(who -> Secret.of(KEY + who.tenant().orElseThrow()))));

    ObjectNode body = (ObjectNode) tree(sent("POST", CREATE).get(0).getBodyAsString());
    assertThat(((ObjectNode) body.get("labels")).remove("cordon_owner").asText()).hasSize(36);
    assertThat(body)
        .isEqualTo(
            tree(
                "{'name':'sbx-0123','snapshot':'analyst-1','target':'eu','public':false,"
                    + "'networkBlockAll':true,'ttlMinutes':4,'autoStopInterval':10,"
                    + "'autoDeleteInterval':0,'labels':{'cordon_session':'sbx-0123'}}"));
    String bearer = "Bearer " + KEY + "tenant-a";
    assertThat(sent("POST", CREATE).get(0).getHeader("Authorization")).isEqualTo(bearer);
    assertThat(toolboxRequests)
        .allMatch(request -> bearer.equals(request.getHeaders().get("Authorization")))
        .extracting(request -> request.getTarget())
        .containsExactly("/toolbox/box/process/pty", "/toolbox/box/process/pty/cordon/connect");
  }

  @ParameterizedTest
  @CsvSource({
    "400,Snapshot x not found. Did you add it through the Daytona Dashboard?,IMAGE_UNAVAILABLE,1",
    "400,Snapshot x is inactive,IMAGE_UNAVAILABLE,1",
    "400,Total CPU limit exceeded. Maximum allowed: 10.,RATE_LIMITED,1",
    "400,CPU request 8 exceeds maximum allowed per sandbox (4).,UNSUPPORTED,1",
    "400,No available runners,NO_CAPACITY,4",
    "401,Invalid credentials,UNAUTHORIZED,1",
    "403,Organization is suspended,UNAUTHORIZED,1",
    "404,Region not found,UNSUPPORTED,1",
    "404,Cannot POST /api/sandbox,BACKEND_UNAVAILABLE,1",
    "429,Rate limit exceeded,RATE_LIMITED,4",
    "500,An unexpected error occurred.,BACKEND_FAILED,1"
  })
  void anErrorHasItsCodeAndIsRetriedOnlyIfItHadNoEffect(
      int status, String message, Code code, int requests) {
    stub(post(CREATE), error(status, message + " " + KEY));

    assertThat(refused(code, this::boot)).contains(message);
    assertThat(sent("POST", CREATE)).hasSize(requests);
  }

  @Test
  void aWaitIsReadFromTheHeaderOfItsLimit() {
    String header = "Retry-After-sandbox-create";
    once(post(CREATE), error(429, "Rate limit exceeded").withHeader(header, "40"));
    assertThat(refused(Code.RATE_LIMITED, this::boot)).contains("a wait of 40");
    assertThat(sent("POST", CREATE)).hasSize(1);

    once(post(CREATE), error(429, "Rate limit exceeded").withHeader(header, "1"));
    boot();
    assertThat(sent("POST", CREATE)).hasSize(3);
  }

  @Test
  void theBreakerStopsAskingAnEndpointThatKeepsFailing() {
    describeAs(",'cpu':0");
    Driver driver = driver(backend());
    for (int i = 0; i < 5; i++) {
      assertThat(refused(Code.BACKEND_FAILED, () -> boot(driver))).contains("size");
    }

    assertThat(refused(Code.BACKEND_FAILED, () -> boot(driver))).contains("keeps failing");
    assertThat(sent("POST", CREATE)).hasSize(5);
  }

  /** Lists someone else's sandbox on the first page, and that of the request on the next two. */
  private void listTheSandboxOnLaterPages() {
    String ours = "{'id':'box','labels':{{{request.query.labels}}} }";
    String other = "{'id':'other','labels':{'cordon_session':'sbx-0123','cordon_owner':'x'}}";
    stub(
        get(urlPathEqualTo(CREATE)).withQueryParam("cursor", absent()),
        json(200, "{'items':[" + other + "],'nextCursor':'a+b='}"));
    stub(
        get(urlPathEqualTo(CREATE)).withQueryParam("cursor", equalTo("a+b=")),
        json(200, "{'items':[" + ours + "],'nextCursor':'c'}")
            .withTransformers("response-template"));
    stub(
        get(urlPathEqualTo(CREATE)).withQueryParam("cursor", equalTo("c")),
        json(200, "{'items':[" + ours + "],'nextCursor':null}")
            .withTransformers("response-template"));
  }

  @Test
  void afterALostReplyTheSandboxIsAdoptedFromWhicheverPageHasIt() throws IOException {
    stub(post(CREATE), aResponse().withFault(Fault.EMPTY_RESPONSE));
    listTheSandboxOnLaterPages();

    boot();

    assertThat(sent("POST", CREATE)).hasSize(1);
    JsonNode labels = tree(sent("POST", CREATE).get(0).getBodyAsString()).get("labels");
    assertThat(sent("GET", CREATE))
        .hasSize(3)
        .allMatch(r -> r.queryParameter("labels").firstValue().equals(labels.toString()));
    assertThat(everyRequest()).noneMatch(request -> request.getMethod().getName().equals("DELETE"));
  }

  @Test
  void pagesThatNeverEndAreNotFollowedForEver() {
    stub(post(CREATE), error(409, "Sandbox with name sbx-0123 already exists"));
    stub(get(urlPathEqualTo(CREATE)), json(200, "{'items':[],'nextCursor':'again'}"));

    assertThat(refused(Code.BACKEND_FAILED, this::boot)).contains("already exists");
    assertThat(sent("GET", CREATE)).hasSize(4 * 20);
  }

  @Test
  void aSandboxThatFailedToStartIsFoundAndDestroyed() {
    describeAs(",'state':'error','errorReason':'exec format error'");
    stub(post(CREATE), error(400, "Sandbox failed to start: exec format error"));
    listTheSandboxOnLaterPages();

    assertThat(refused(Code.START_FAILED, this::boot)).contains("exec format error");
    assertThat(sent("DELETE", BOX)).hasSize(1);
  }

  @Test
  void aSandboxThatIsStillStartingIsWaitedFor() {
    stub(post(CREATE), sandbox(",'state':'creating'"));
    once(get(BOX), sandbox(",'state':'pulling_snapshot'"));

    boot();

    assertThat(sent("GET", BOX)).hasSize(2);
  }

  @Test
  void aSandboxThatNeverStartsIsDestroyed() {
    boot();
    describeAs(",'state':'pulling_snapshot'");

    String message =
        refused(
            Code.BACKEND_TIMEOUT,
            () -> boot(driver(backend().requestTimeout(Duration.ofSeconds(2)))));

    assertThat(message).contains("pulling_snapshot");
    assertThat(sent("DELETE", BOX)).hasSize(1);
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        ",'public':true",
        ",'networkBlockAll':false",
        ",'autoDestroyAt':null,'autoDeleteInterval':-1",
        ",'autoDestroyAt':null,'autoStopInterval':0",
        ",'sandboxClass':'windows'",
        ",'toolboxProxyUrl':null"
      })
  void aSandboxThatIsNotAsAskedIsDestroyedUnused(String members) {
    describeAs(members);

    refused(Code.UNSUPPORTED, this::boot);
    assertThat(sent("DELETE", BOX)).hasSize(1);
    assertThat(toolboxRequests).isEmpty();
  }

  @Test
  void theKeyGoesToNoNamedProxyInPlainTextButTheBuilderMayNameAnother() {
    // This spelling leads to the test's own toolbox, and does not count as loopback.
    describeAs(",'toolboxProxyUrl':'http://127.1:" + toolbox.getPort() + "'");
    assertThat(refused(Code.UNSUPPORTED, this::boot)).contains("url(api, toolbox)");
    assertThat(toolboxRequests).isEmpty();

    boot(
        driver(backend().url(URI.create(url() + "/api"), URI.create(Servers.url(toolbox, "/p/")))));

    assertThat(toolboxRequests.get(0).getTarget()).isEqualTo("/p/box/process/pty");
  }

  @Test
  void aClaimOfVirtualMachinesIsHeldAgainstEachSandbox() {
    Driver driver = driver(backend().isolation(Isolation.VIRTUAL_MACHINE));
    assertThat(refused(Code.UNSUPPORTED, () -> boot(driver))).contains("container", "linux-vm");

    describeAs(",'sandboxClass':'linux-vm'");
    Machine machine = boot(driver);

    assertThat(machine.enclosure()).isEqualTo(Machine.Enclosure.MACHINE);
    assertThat(machine.limits(Limits.builder().build()).memory()).isEqualTo(768 * MIB);
  }

  @Test
  void aContainersMemoryIsSharedBetweenTheWorkloadAndItsFiles() {
    Machine machine = boot();
    Limits unset = machine.limits(Limits.builder().build());

    assertThat(List.of(unset.memory(), unset.disk())).containsExactly(576 * MIB, 240 * MIB);
    assertThat(machine.limits(unset)).isEqualTo(unset);
    assertThat(machine.limits(Limits.builder().disk(800 * MIB).build()).memory())
        .isEqualTo(32 * MIB);
  }

  @ParameterizedTest
  @CsvSource({"700,200,1,memory", "32,801,1,disk", "64,64,2,cpus"})
  void aLimitThatDoesNotFitIsRefusedByName(long memory, long disk, int cpus, String named) {
    Limits.Builder limits = Limits.builder().memory(memory * MIB).disk(disk * MIB).cpus(cpus);

    assertThat(refused(Code.UNSUPPORTED, () -> boot(driver(backend()), limits)))
        .contains("\"" + named, "larger snapshot");
    assertThat(sent("DELETE", BOX)).hasSize(1);
  }

  @Test
  void anExtensionAsksForWholeMinutesAndThenKeepsTheDeadlineNear() {
    boot().extend(Duration.ofSeconds(3601));

    assertThat(sent("POST", BOX + "/ttl/61")).hasSize(1);
    await().until(() -> sent("POST", BOX + "/last-activity").size() == 2);
    assertThat(sent("POST", BOX + "/ttl/5")).hasSize(1);
  }

  @Test
  void anExtensionThatThePlanShortensIsRefused() {
    describeAs(",'autoDestroyAt':'" + Instant.now().plus(Duration.ofMinutes(30)) + "'");
    Machine machine = boot();

    refused(Code.UNSUPPORTED, () -> machine.extend(Duration.ofHours(1)));
  }

  @Test
  void aDeploymentWithNoTimeToLiveIsKeptFromStoppingInstead() {
    describeAs(",'autoDestroyAt':null,'sandboxClass':null");

    boot().extend(Duration.ofHours(1));

    assertThat(sent("POST", BOX + "/last-activity")).isNotEmpty();
    assertThat(everyRequest()).noneMatch(request -> request.getUrl().contains("/ttl/"));
  }

  @Test
  void teardownWaitsUntilTheSandboxIsGone() {
    Machine machine = boot();
    once(get(BOX), sandbox(",'state':'destroying'"));
    once(get(BOX), sandbox(""));
    once(delete(BOX), error(409, "Sandbox state change in progress"));

    assertThat(machine.destroy().failures()).isEmpty();
    assertThat(sent("GET", BOX)).hasSize(3);
  }

  @Test
  void onlyTheApisOwnWordsCountAsGone() {
    Machine machine = boot();
    stub(get(BOX), error(404, "Cannot GET " + BOX));
    assertThat(machine.destroy().failures().values()).isNotEmpty().allMatch(s -> s.contains("box"));

    stub(get(BOX), sandbox(",'state':'destroyed'"));
    assertThat(machine.destroy().failures()).isEmpty();
  }
}
