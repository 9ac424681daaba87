package dev.cordon.sandbox.boot;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.cordon.sandbox.AuditEvent;
import dev.cordon.sandbox.ExecResult;
import dev.cordon.sandbox.ProviderHealth.Status;
import dev.cordon.sandbox.SandboxProvider;
import dev.cordon.sandbox.SandboxSession;
import dev.cordon.sandbox.Workspace;
import dev.cordon.sandbox.conformance.internal.Availability;
import dev.cordon.sandbox.core.Sandboxes;
import dev.cordon.sandbox.core.Store;
import dev.cordon.sandbox.gvisor.Gvisor;
import dev.cordon.sandbox.store.Stores;
import dev.cordon.sandbox.testkit.FakeSandboxes;
import dev.cordon.sandbox.tools.Conversation;
import dev.cordon.sandbox.tools.SandboxTools;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.observation.DefaultMeterObservationHandler;
import io.micrometer.core.instrument.simple.SimpleMeterRegistry;
import io.micrometer.observation.ObservationRegistry;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Base64;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import javax.crypto.spec.SecretKeySpec;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.beans.factory.DisposableBean;
import org.springframework.boot.autoconfigure.AutoConfigurations;
import org.springframework.boot.test.context.FilteredClassLoader;
import org.springframework.boot.test.context.runner.ApplicationContextRunner;
import org.springframework.context.ApplicationContext;
import org.springframework.context.SmartLifecycle;
import org.springframework.context.support.GenericApplicationContext;

/** Health, telemetry, the store and shutdown. */
class OperatingTest {
  private static final String KEY = Base64.getEncoder().encodeToString(new byte[32]);
  private static final String INDICATOR = "cordonHealthIndicator";

  private final ApplicationContextRunner runner =
      new ApplicationContextRunner()
          .withConfiguration(AutoConfigurations.of(CordonAutoConfiguration.class));
  @TempDir private Path folder;

  /** By reflection, since the two lines of Boot share no type here. */
  private static String health(ApplicationContext context) throws ReflectiveOperationException {
    Object indicator = context.getBean(INDICATOR);
    return indicator.getClass().getInterfaces()[0].getMethod("health").invoke(indicator).toString();
  }

  private ApplicationContextRunner withoutRunsc() {
    return runner.withPropertyValues("cordon.gvisor.runsc=" + folder.resolve("runsc"));
  }

  @Test
  void healthIsDownWithTheCauseWhereRunscIsMissing() {
    withoutRunsc()
        .run(
            context ->
                assertThat(health(context)).startsWith("DOWN").containsAnyOf("runsc", "Linux"));
  }

  @Test
  void healthIsUpAndThenOutOfService() {
    runner
        .withBean(SandboxProvider.class, FakeSandboxes::create)
        .run(
            context -> {
              assertThat(health(context)).isEqualTo("UP {}");
              context.getBean(SandboxProvider.class).drain(Duration.ZERO);
              assertThat(health(context)).startsWith("OUT_OF_SERVICE");
            });
  }

  @Test
  void thereIsNoIndicatorWithoutActuatorOrWhereItIsSwitchedOff() {
    for (ApplicationContextRunner each :
        List.of(
            runner.withClassLoader(
                new FilteredClassLoader(
                    "org.springframework.boot.actuate", "org.springframework.boot.health")),
            runner.withPropertyValues("management.health.cordon.enabled=false"),
            runner.withPropertyValues("management.health.defaults.enabled=false"))) {
      each.run(context -> assertThat(context).hasNotFailed().doesNotHaveBean(INDICATOR));
    }
  }

  @Test
  void theApplicationsRegistriesAndStoreArePickedUp() {
    MeterRegistry meters = new SimpleMeterRegistry();
    ObservationRegistry observations = ObservationRegistry.create();
    observations
        .observationConfig()
        .observationHandler(DefaultMeterObservationHandler.builder(meters).build());
    withoutRunsc()
        .withBean(MeterRegistry.class, () -> meters)
        .withBean(ObservationRegistry.class, () -> observations)
        .withBean(Store.class, () -> Stores.folder(folder, new SecretKeySpec(new byte[32], "AES")))
        .run(
            context -> {
              health(context);
              assertThat(meters.get("cordon.sessions").gauge().value()).isZero();
              assertThat(
                      meters
                          .get("cordon.store.untraced")
                          .tag("operation", "blobs.names")
                          .timer()
                          .count())
                  .isPositive();
            });
  }

  @ParameterizedTest
  @CsvSource({
    "cordon.store.folder=store, needs a key",
    "cordon.store.key=not-base64-hush, cordon.store.key must be",
    "cordon.store.earlier-keys=aHVzaA==, cordon.store.earlier-keys must be",
    "cordon.store.lease=5s, need cordon.store.folder",
    "cordon.store.bucket=work, needs a key",
    "cordon.store.prefix=chat, needs cordon.store.bucket",
    "cordon.workspace.per-conversation=true, needs a store",
    "cordon.workspace.ttl=7d, cordon.workspace.ttl: There is no workspace",
    "cordon.drain-timeout=-1s, cannot be negative"
  })
  void aSlipIsRefusedAtStartUp(String property, String cause) {
    runner
        .withPropertyValues(property)
        .run(
            context ->
                assertThat(context)
                    .getFailure()
                    .hasMessageContaining(cause)
                    .hasMessageNotContaining("hush"));
  }

  @Test
  void aFolderIsAStoreUnlessThereIsABeanToo() {
    ApplicationContextRunner inFolder =
        runner.withPropertyValues("cordon.store.folder=" + folder, "cordon.store.key=" + KEY);

    inFolder.run(context -> assertThat(folder).isNotEmptyDirectory());
    inFolder
        .withBean(Store.class, () -> Stores.folder(folder, new SecretKeySpec(new byte[32], "AES")))
        .run(context -> assertThat(context).getFailure().hasMessageContaining("own Store bean"));
  }

  @Test
  void aBucketNamesWhatItLacks() {
    ApplicationContextRunner shared =
        runner.withPropertyValues("cordon.store.bucket=work", "cordon.store.key=" + KEY);

    assertRefused(shared, "bean of the type DataSource");
    assertRefused(shared.withClassLoader(new FilteredClassLoader("software.amazon")), "awssdk:s3");
    assertRefused(shared.withPropertyValues("cordon.store.folder=" + folder), "not both");
  }

  private static void assertRefused(ApplicationContextRunner runner, String cause) {
    runner.run(context -> assertThat(context).getFailure().hasMessageContaining(cause));
  }

  @ParameterizedTest
  @ValueSource(booleans = {true, false})
  void eachConversationGetsAWorkspaceWithTheSettingsGiven(boolean saves) throws IOException {
    Path policy =
        Files.writeString(folder.resolve("policy.yaml"), "workspace: {name: a, ttl: 2d, wait: 1s}");
    runner
        .withBean(SandboxProvider.class, FakeSandboxes::create)
        .withPropertyValues(
            "cordon.policy=" + policy,
            "cordon.workspace.per-conversation=true",
            "cordon.workspace.max-size=5MB",
            "cordon.workspace.wait=9s",
            "cordon.workspace.keep-variables=true",
            "cordon.workspace.save-after-each-call=" + saves)
        .run(
            context -> {
              FakeSandboxes sandboxes = context.getBean(FakeSandboxes.class);
              context
                  .getBean(SandboxTools.class)
                  .call(
                      Conversation.of("chat-17"),
                      "write_file",
                      Map.of("path", "a", "content", "b"));

              assertThat(sandboxes.sessions().get(0).spec().workspace())
                  .contains(
                      Workspace.named("chat-17")
                          .expiringAfter(Duration.ofDays(2))
                          .withMaxSize(5 << 20)
                          .waitingUpTo(Duration.ofSeconds(9))
                          .keepingVariables());
              assertThat(sandboxes.events(AuditEvent.Type.WORKSPACE_SAVED)).hasSize(saves ? 1 : 0);
            });
  }

  @Test
  void aCeilingMustPermitTheWorkspace() throws IOException {
    Path ceiling = Files.writeString(folder.resolve("ceiling.yaml"), "workspaces: {maxTtl: 7d}");
    ApplicationContextRunner lasting =
        runner.withPropertyValues(
            "cordon.ceiling=" + ceiling,
            "cordon.store.folder=" + folder.resolve("store"),
            "cordon.store.key=" + KEY,
            "cordon.workspace.name=shared");

    lasting.run(context -> assertThat(context).hasNotFailed());
    assertRefused(lasting.withPropertyValues("cordon.workspace.ttl=8d"), "longer than");
    assertRefused(lasting.withPropertyValues("cordon.workspace.per-conversation=true"), "not both");
  }

  @Test
  void aContextThatIsOnlyStoppedOrWhoseChildClosesKeepsItsProvider() {
    withoutRunsc()
        .run(
            context -> {
              GenericApplicationContext child = new GenericApplicationContext(context);
              child.refresh();
              child.close();
              context.stop();
              context.start();
              assertThat(health(context)).startsWith("DOWN");
            });
  }

  @Test
  @Tag("gvisor")
  void closingLetsTheWebServerOpenSessionsAndThenDrainsBeforeAnyBeanIsDestroyed() {
    Availability.require(Sandboxes.builder(Gvisor.local()).build());
    List<SandboxTools> tools = new ArrayList<>();
    List<CompletableFuture<ExecResult>> calls = new ArrayList<>();
    List<SandboxSession> sessions = new ArrayList<>();
    List<Object> atDestruction = new ArrayList<>();
    Runnable lastRequest =
        () -> {
          SandboxSession session = tools.get(0).session(Conversation.of("late"));
          sessions.add(session);
          calls.add(session.execAsync("touch begun; sleep 1; echo finished"));
          await().atMost(Duration.ofMinutes(1)).until(() -> session.files().exists("begun"));
        };

    runner
        .withBean(SmartLifecycle.class, () -> new WebServer(lastRequest))
        .withBean(DisposableBean.class, () -> () -> atDestruction.add(sessions.get(0).state()))
        .run(
            context -> {
              tools.add(context.getBean(SandboxTools.class));
              assertThat(context.getBean(Sandboxes.class).health().status()).isEqualTo(Status.UP);
            });

    assertThat(calls.get(0).join().stdout()).isEqualTo("finished\n");
    assertThat(sessions.get(0).teardown().orElseThrow().explanation()).contains("drained");
    assertThat(atDestruction).containsExactly(SandboxSession.State.ENDED);
  }

  private record WebServer(Runnable lastRequest) implements SmartLifecycle {
    @Override
    public void start() {}

    @Override
    public void stop() {
      lastRequest.run();
    }

    @Override
    public boolean isRunning() {
      return true;
    }

    @Override
    public int getPhase() {
      return SmartLifecycle.DEFAULT_PHASE - 2048;
    }
  }
}
