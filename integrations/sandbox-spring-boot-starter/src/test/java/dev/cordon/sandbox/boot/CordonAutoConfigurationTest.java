package dev.cordon.sandbox.boot;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.cordon.sandbox.Approval;
import dev.cordon.sandbox.Approver;
import dev.cordon.sandbox.AuditEvent;
import dev.cordon.sandbox.AuditSink;
import dev.cordon.sandbox.Capabilities;
import dev.cordon.sandbox.Ceiling;
import dev.cordon.sandbox.HostFunction;
import dev.cordon.sandbox.Mount;
import dev.cordon.sandbox.SandboxException;
import dev.cordon.sandbox.SandboxProvider;
import dev.cordon.sandbox.SandboxSession;
import dev.cordon.sandbox.SandboxSpec;
import dev.cordon.sandbox.Selector;
import dev.cordon.sandbox.conformance.internal.Availability;
import dev.cordon.sandbox.core.Backend;
import dev.cordon.sandbox.core.Quota;
import dev.cordon.sandbox.core.Sandboxes;
import dev.cordon.sandbox.gvisor.Gvisor;
import dev.cordon.sandbox.testkit.FakeSandboxes;
import dev.cordon.sandbox.tools.Conversation;
import dev.cordon.sandbox.tools.SandboxTools;
import dev.cordon.sandbox.tools.ToolResult;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.KeyPairGenerator;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Base64;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CopyOnWriteArrayList;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledIfSystemProperty;
import org.junit.jupiter.api.io.TempDir;
import org.springframework.ai.tool.ToolCallback;
import org.springframework.ai.tool.ToolCallbackProvider;
import org.springframework.boot.LazyInitializationBeanFactoryPostProcessor;
import org.springframework.boot.SpringBootVersion;
import org.springframework.boot.autoconfigure.AutoConfigurations;
import org.springframework.boot.test.context.runner.ApplicationContextRunner;
import org.springframework.context.annotation.Bean;

class CordonAutoConfigurationTest {
  private static final Conversation CHAT = Conversation.of("chat-1");
  private static final SandboxSpec ONLINE =
      SandboxSpec.builder().agent("analyst").allow("example.com").build();

  private static final class Trail implements AuditSink, AutoCloseable {
    final List<String> entries = new CopyOnWriteArrayList<>();

    @Override
    public void record(AuditEvent event) {
      entries.add(event.type().name());
    }

    @Override
    public void close() {
      entries.add("closed");
    }
  }

  private final ApplicationContextRunner runner =
      new ApplicationContextRunner()
          .withConfiguration(AutoConfigurations.of(CordonAutoConfiguration.class));
  private final FakeSandboxes own = FakeSandboxes.create();
  @TempDir private Path folder;

  @Test
  void aPropertyChoosesTheCodingTools() {
    runner.run(context -> assertThat(context.getBean(SandboxTools.class).definitions()).hasSize(5));
    runner
        .withPropertyValues("cordon.tools=coding")
        .run(
            context ->
                assertThat(context.getBean(SandboxTools.class).definitions())
                    .anyMatch(tool -> tool.name().equals("edit_file")));
  }

  @Test
  void toolsetsCombineWithACommaOrAsAList() {
    for (String given :
        List.of("cordon.tools=coding,desktop", "cordon.tools[0]=coding cordon.tools[1]=desktop")) {
      runner
          .withPropertyValues(given.split(" "))
          .run(
              context ->
                  assertThat(context.getBean(SandboxTools.class).definitions())
                      .anyMatch(tool -> tool.name().equals("edit_file"))
                      .anyMatch(tool -> tool.name().equals("screenshot")));
    }
  }

  @Test
  @EnabledIfSystemProperty(named = "expected.version", matches = ".+")
  void theOldestLineIsOnTheClasspath() {
    assertThat(SpringBootVersion.getVersion()).isEqualTo(System.getProperty("expected.version"));
  }

  @Test
  void suppliesAProviderAndToolsButNothingThatSpringAiWouldPublish() {
    runner.run(
        context ->
            assertThat(context)
                .hasSingleBean(Sandboxes.class)
                .hasSingleBean(SandboxTools.class)
                .doesNotHaveBean(ToolCallback.class)
                .doesNotHaveBean(ToolCallbackProvider.class)
                .doesNotHaveBean(List.class));
  }

  static class Functions {
    @Bean
    HostFunction findOrder() {
      return HostFunction.of("find_order", "Looks an order up", "{}", call -> "7");
    }

    @Bean
    List<HostFunction> adapted() {
      return List.of(HostFunction.of("refund", "Pays an order back", "{}", call -> "true"));
    }

    @Bean
    List<String> unrelated() {
      return List.of("text");
    }
  }

  @Test
  void functionBeansAndListsOfThemJoinTheSpec() {
    runner
        .withBean(SandboxProvider.class, () -> own)
        .withUserConfiguration(Functions.class)
        .run(
            context ->
                assertThat(context.getBean(SandboxTools.class).session(CHAT).functions())
                    .extracting(HostFunction::name)
                    .containsExactly("find_order", "refund"));
  }

  @Test
  @Tag("gvisor")
  void hooksAndSinksJoinInAndTheContextEndsSessionsBeforeItClosesASink() {
    Availability.require(Sandboxes.builder(Gvisor.local()).build());
    Trail trail = new Trail();
    List<SandboxSession> opened = new ArrayList<>();
    List<ToolResult> results = new ArrayList<>();

    runner
        .withPropertyValues("cordon.backend=gvisor", "cordon.token-budget=200")
        .withBean(Trail.class, () -> trail)
        .withBean(Quota.class, () -> Quota.concurrentSessions(Selector.all(), 1))
        .withBean(
            "open",
            SandboxToolsCustomizer.class,
            () -> tools -> tools.onOpen((chat, session) -> opened.add(session)))
        .withBean(
            "result",
            SandboxToolsCustomizer.class,
            () -> tools -> tools.onResult((chat, result) -> results.add(result)))
        .run(
            context -> {
              SandboxTools tools = context.getBean(SandboxTools.class);
              tools.call(CHAT, "run_command", Map.of("command", "seq 1000"));
              assertRefused(
                  () -> tools.session(Conversation.of("chat-2")),
                  SandboxException.Code.QUOTA_EXCEEDED);
            });

    assertThat(results).hasSize(1);
    assertThat(results.get(0).fullText()).contains("\n500\n");
    assertThat(results.get(0).text()).hasSizeLessThan(700);
    assertThat(opened)
        .extracting(SandboxSession::state)
        .containsExactly(SandboxSession.State.ENDED);
    assertThat(trail.entries.stream().distinct())
        .startsWith("SESSION_OPENED")
        .endsWith("SESSION_ENDED", "closed");
  }

  @Test
  void anApproverBeanIsAskedWithinTheProperties() {
    own.onCommand("fetch").ignoreDenials().request("a.example.com/").request("b.test/");
    runner
        .withBean(SandboxProvider.class, () -> own)
        .withBean(Approver.class, () -> request -> Approval.forSession())
        .withPropertyValues(
            "cordon.ask-about=*.example.com", "cordon.ask-timeout=2m", "cordon.ask-limit=5")
        .run(
            context -> {
              SandboxSession session = context.getBean(SandboxTools.class).session(CHAT);
              assertThat(session.exec("fetch").denials()).hasSize(1);
              assertThat(session.allowlist()).containsExactly("a.example.com");
              assertThat(own.sessions().get(0).spec().askTimeout()).hasMinutes(2);
              assertThat(own.sessions().get(0).spec().askLimit()).isEqualTo(5);
            });
  }

  @Test
  void theApplicationsProviderTakesOver() {
    runner
        .withBean(SandboxProvider.class, () -> own)
        .withPropertyValues("cordon.allow=example.com")
        .run(
            context -> {
              assertThat(context).doesNotHaveBean(Sandboxes.class);
              context.getBean(SandboxTools.class).session(CHAT);
              assertThat(own.sessions().get(0).spec().allowlist()).containsExactly("example.com");
            });
  }

  @Test
  void theApplicationsBackendTakesOverFromTheProperties() {
    ApplicationContextRunner configured =
        runner.withPropertyValues("cordon.gvisor.runsc=" + folder.resolve("from-property"));

    configured.run(
        context ->
            assertThatThrownBy(context.getBean(Sandboxes.class)::capabilities)
                .hasMessageContaining("from-property"));
    configured
        .withBean(Backend.class, () -> Gvisor.builder().runsc(folder.resolve("from-bean")).build())
        .run(
            context ->
                assertThatThrownBy(context.getBean(Sandboxes.class)::capabilities)
                    .hasMessageContaining("from-bean"));
  }

  @Test
  void aCustomizerCanAddAFallback() {
    Backend second = Gvisor.builder().runsc(folder.resolve("second-choice")).build();

    runner
        .withPropertyValues("cordon.gvisor.runsc=" + folder.resolve("first-choice"))
        .withBean(
            SandboxesCustomizer.class, () -> (sandboxes, configured) -> sandboxes.fallback(second))
        .run(
            context ->
                assertThatThrownBy(() -> context.getBean(Sandboxes.class).open(ONLINE))
                    .hasMessageContainingAll("first-choice", "second-choice"));
  }

  @Test
  void aCustomizerGetsThePolicyFilesMachineToShapeAPoolBy() throws IOException {
    Path policy =
        Files.writeString(
            folder.resolve("policy.yaml"),
            """
            image: registry.example.com/analyst:1
            mounts: [{source: ., target: /data}]
            require: [snapshots]
            isolation: user-space-kernel
            region: eu-west
            """);
    List<SandboxSpec> given = new ArrayList<>();

    runner
        .withPropertyValues("cordon.policy=" + policy, "cordon.limits.memory=64MB")
        .withBean(SandboxesCustomizer.class, () -> (sandboxes, configured) -> given.add(configured))
        .run(context -> assertThat(context).hasNotFailed());

    assertThat(given).hasSize(1);
    SandboxSpec spec = given.get(0);
    assertThat(spec.image()).contains("registry.example.com/analyst:1");
    assertThat(spec.mounts()).extracting(Mount::target).containsExactly("/data");
    assertThat(spec.required()).containsExactly(Capabilities.Feature.SNAPSHOTS);
    assertThat(spec.isolation()).contains(Capabilities.Isolation.USER_SPACE_KERNEL);
    assertThat(spec.region()).contains("eu-west");
    assertThat(spec.limits().memory()).isEqualTo(64 << 20);
  }

  @Test
  void aCustomizerCannotReplaceTheCeiling() throws IOException {
    withCeilingFile()
        .withBean(
            SandboxesCustomizer.class,
            () -> (sandboxes, configured) -> sandboxes.ceiling(Ceiling.builder().build()))
        .run(context -> assertThat(context).getFailure().hasMessageContaining("a ceiling already"));
  }

  @Test
  void aResolverStartsFromThePropertiesAndMayRefuse() {
    SandboxSpecResolver resolver =
        (conversation, configured) ->
            conversation
                .tenant()
                .map(tenant -> configured.toBuilder().allow(tenant + ".example.com").build())
                .orElse(null);

    runner
        .withBean(SandboxProvider.class, () -> own)
        .withBean(SandboxSpecResolver.class, () -> resolver)
        .withPropertyValues("cordon.allow=example.com", "cordon.idle=1m")
        .run(
            context -> {
              SandboxTools tools = context.getBean(SandboxTools.class);
              assertThatThrownBy(() -> tools.session(CHAT)).hasMessageContaining("has no spec");
              tools.session(CHAT.withTenant("acme"));
            });

    assertThat(own.sessions()).hasSize(1);
    assertThat(own.sessions().get(0).spec().allowlist())
        .containsExactly("example.com", "acme.example.com");
    assertThat(own.sessions().get(0).spec().limits().idle()).contains(Duration.ofMinutes(1));
  }

  @Test
  void twoResolversFailStartUp() {
    runner
        .withBean("first", SandboxSpecResolver.class, () -> (conversation, configured) -> null)
        .withBean("second", SandboxSpecResolver.class, () -> (conversation, configured) -> null)
        .run(context -> assertThat(context).getFailure().hasMessageContaining("first,second"));
  }

  @Test
  void aCeilingFromAFileOrABeanIsEnforced() throws IOException {
    for (ApplicationContextRunner capped :
        List.of(withCeilingFile(), runner.withBean(Ceiling.class, Ceiling.builder()::build))) {
      capped.run(
          context ->
              assertRefused(
                  () -> context.getBean(Sandboxes.class).open(ONLINE),
                  SandboxException.Code.EXCEEDS_CEILING));
    }
  }

  @Test
  void propertiesAboveTheCeilingFailStartUp() throws IOException {
    withCeilingFile()
        .withPropertyValues("cordon.allow=evil.test")
        .run(context -> assertThat(context).getFailure().hasMessageContaining("evil.test"));
    withCeilingFile()
        .withPropertyValues("cordon.allow=packages.example.com")
        .run(context -> assertThat(context).hasNotFailed());
  }

  @Test
  void aCeilingThatRequiresATenantLeavesItToEachConversation(@TempDir Path other)
      throws IOException {
    Path ceiling = Files.writeString(other.resolve("ceiling.yaml"), "requireTenant: true");
    runner
        .withPropertyValues("cordon.ceiling=" + ceiling)
        .run(
            context ->
                assertRefused(
                    () ->
                        context
                            .getBean(Sandboxes.class)
                            .open(SandboxSpec.builder().agent("a").build()),
                    SandboxException.Code.EXCEEDS_CEILING));
  }

  @Test
  void aCeilingThatABeanWouldLeaveUnenforcedFailsStartUp() throws IOException {
    for (ApplicationContextRunner ignoring :
        List.of(
            withCeilingFile().withBean(SandboxProvider.class, () -> own),
            withCeilingFile().withBean(Ceiling.class, Ceiling.builder()::build))) {
      ignoring.run(
          context ->
              assertThat(context)
                  .getFailure()
                  .hasMessageContaining("cordon.ceiling would have no effect"));
    }
  }

  @Test
  void theApplicationsToolsTakeOverUnlessThatWouldDropAPolicy() {
    SandboxTools tools = SandboxTools.builder(own, ONLINE).build();
    ApplicationContextRunner withTools = runner.withBean(SandboxTools.class, () -> tools);

    withTools.run(context -> assertThat(context).getBean(SandboxTools.class).isSameAs(tools));
    withTools
        .withPropertyValues("cordon.limits.memory=64MB")
        .run(
            context ->
                assertThat(context)
                    .getFailure()
                    .hasMessageContaining("cordon.limits.memory would have no effect"));
  }

  @Test
  void aSlipFailsStartUpEvenWhereBeansAreLazy() {
    runner
        .withInitializer(
            context ->
                context.addBeanFactoryPostProcessor(
                    new LazyInitializationBeanFactoryPostProcessor()))
        .withBean(SandboxProvider.class, () -> own)
        .withPropertyValues("cordon.backend=docker")
        .run(context -> assertThat(context).getFailure().hasMessageContaining("cordon.backend"));
  }

  private ApplicationContextRunner withCeilingFile() throws IOException {
    Path ceiling =
        Files.writeString(folder.resolve("ceiling.yaml"), "allow: [packages.example.com]");
    return runner.withPropertyValues("cordon.ceiling=" + ceiling);
  }

  private static void assertRefused(Runnable call, SandboxException.Code code) {
    assertThatThrownBy(call::run)
        .isInstanceOfSatisfying(SandboxException.class, e -> assertThat(e.code()).isEqualTo(code));
  }

  @Test
  void theProvidersSettingsReachItsBuilderAndASigningKeyIsNeverIgnored() throws Exception {
    byte[] key =
        KeyPairGenerator.getInstance("Ed25519").generateKeyPair().getPrivate().getEncoded();
    String pem =
        "-----BEGIN PRIVATE KEY-----\n%s\n-----END PRIVATE KEY-----\n"
            .formatted(Base64.getEncoder().encodeToString(key));
    String signing =
        "cordon.audit.signing-key=" + Files.writeString(folder.resolve("key.pem"), pem);
    String total = "cordon.heap-budget.total=64MB";
    runner
        .withBean(Trail.class, Trail::new)
        .withPropertyValues(
            signing, total, "cordon.heap-budget.per-session=8MB", "cordon.sync-timeout=2m")
        .run(context -> assertThat(context).hasSingleBean(Sandboxes.class));
    Map.of(
            runner.withPropertyValues(signing), "no sink",
            runner.withPropertyValues(signing).withBean(SandboxProvider.class, () -> own),
                "would have no effect",
            runner.withPropertyValues(total), "together",
            runner.withPropertyValues(total, "cordon.heap-budget.per-session=1GB"),
                "at most the total",
            runner.withPropertyValues("cordon.sync-timeout=5ms"), "from 1 second")
        .forEach(
            (slip, cause) ->
                slip.run(
                    context ->
                        assertThat(context).getFailure().rootCause().hasMessageContaining(cause)));
  }
}
