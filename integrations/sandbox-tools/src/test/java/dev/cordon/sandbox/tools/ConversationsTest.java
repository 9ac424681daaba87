package dev.cordon.sandbox.tools;

import static java.time.Duration.ofMinutes;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.cordon.sandbox.Ceiling;
import dev.cordon.sandbox.Limits;
import dev.cordon.sandbox.SandboxException.Code;
import dev.cordon.sandbox.SandboxSession;
import dev.cordon.sandbox.SandboxSession.State;
import dev.cordon.sandbox.SandboxSpec;
import dev.cordon.sandbox.Selector;
import dev.cordon.sandbox.testkit.FakeSandboxes;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class ConversationsTest extends Fixture {
  private static final String EMPTY = "The folder is empty.";

  @Test
  void aConversationOpensOneSessionOnFirstUseAndKeepsIt() {
    tools.definitions(CHAT);
    assertThat(sandboxes.sessions()).isEmpty();
    tools.session(CHAT).files().write("a.csv", "1");
    assertThat(listing(Conversation.of("chat"))).isEqualTo("a.csv (1 bytes)");
    assertThat(sandboxes.sessions()).hasSize(1);
  }

  @Test
  void anotherIdTenantOrUserNeverSharesTheSession() {
    Conversation mine = CHAT.withTenant("acme").withUser("ann");
    tools.session(mine).files().write("private", "");
    List<Conversation> others =
        List.of(
            CHAT,
            CHAT.withTenant("acme"),
            CHAT.withUser("ann"),
            mine.withTenant("other"),
            mine.withUser("bob"),
            CHAT.withTenant("ann").withUser("acme"),
            Conversation.of(mine.toString()),
            Conversation.of("chat2").withTenant("acme").withUser("ann"));
    assertThat(others).map(this::listing).containsOnly(EMPTY);
    assertThat(sandboxes.sessions()).hasSize(others.size() + 1);
    assertThat(tools.session(mine).identity())
        .hasToString("agent=analyst tenant=acme user=ann labels={conversation=chat}");
  }

  @Test
  void concurrentFirstCallsOpenOnceWaitForTheHookAndHoldUpNoOtherConversation() {
    CompletableFuture<Void> proceed = new CompletableFuture<>();
    use(
        builder()
            .onOpen(
                (conversation, session) -> {
                  if (conversation.equals(CHAT)) {
                    proceed.join();
                    session.files().write("ready", "");
                  }
                }));
    List<String> seen = new CopyOnWriteArrayList<>();
    List<Thread> callers =
        Stream.generate(() -> new Thread(() -> seen.add(listing(CHAT)))).limit(8).toList();
    try {
      callers.forEach(Thread::start);
      await()
          .atMost(ofMinutes(1))
          .until(
              () ->
                  !sandboxes.sessions().isEmpty()
                      && callers.stream()
                          .allMatch(caller -> caller.getState() == Thread.State.WAITING));
      assertThat(listing(Conversation.of("other"))).isEqualTo(EMPTY);
    } finally {
      proceed.complete(null);
    }
    await().atMost(ofMinutes(1)).until(() -> seen.size() == callers.size());
    assertThat(seen).containsOnly("ready (0 bytes)");
    assertThat(sandboxes.sessions()).hasSize(2);
  }

  @Test
  void anIdleSessionEndsAndTheModelIsToldOnce() {
    call("write_file", "path", "a", "content", "");
    sandboxes.clock().advance(ofMinutes(9));
    assertThat(listing(CHAT)).isEqualTo("a (0 bytes)");
    sandboxes.clock().advance(ofMinutes(10));
    assertThat(sandboxes.list(Selector.all())).isEmpty();
    assertThat(listing(CHAT))
        .startsWith("[notice]")
        .contains("idle: 10m", "State was lost")
        .endsWith(EMPTY);
    assertThat(listing(CHAT)).isEqualTo(EMPTY);
  }

  @Test
  void theSpecsOwnIdleLimitWinsOverThatOfTheTools() {
    use(builder().idle(ofMinutes(2)));
    assertThat(tools.session(CHAT).limits().idle()).contains(ofMinutes(2));
    SandboxSpec own = SPEC.toBuilder().limits(Limits.builder().idle(ofMinutes(7)).build()).build();
    use(SandboxTools.builder(sandboxes, own).idle(ofMinutes(2)));
    assertThat(tools.session(CHAT).limits().idle()).contains(ofMinutes(7));
  }

  @Test
  void releaseClosesOnlyThatSessionAndTheNoticeWaitsForTheModel() {
    SandboxSession released = tools.session(CHAT);
    SandboxSession other = tools.session(Conversation.of("other"));
    tools.release(CHAT);
    tools.release(Conversation.of("unknown"));
    assertThat(List.of(released.state(), other.state()))
        .containsExactly(State.ENDED, State.RUNNING);

    assertThat(tools.session(CHAT)).isNotSameAs(released);
    assertThat(call("read_file").isError()).isTrue();
    assertThat(listing(CHAT)).contains("was closed", "State was lost");
  }

  @Test
  void theModelIsToldThatItsSandboxEndedButNotInTheSessionsOwnWords() {
    sandboxes.onCommand("go").answer((call, reply) -> sandboxes.destroy(Selector.all()));
    sandboxes.onCode("go").crashSandbox();
    assertThat(call("run_command", "command", "go").text()).isEqualTo("[status] " + Report.ENDED);
    listing(CHAT);
    ToolResult crashed = call("run_code", "code", "go");
    assertThat(crashed.text()).isEqualTo("[status] " + Report.ENDED);
    assertThat(crashed.codeResult().orElseThrow().explanation()).contains("died");
    assertThat(listing(CHAT)).contains("State was lost");
  }

  @Test
  void aConversationWithNoSpecIsAnErrorAndOpensNothing() {
    use(SandboxTools.builder(sandboxes, Map.of(Conversation.of("known"), SPEC)::get));
    assertThat(refused(Code.INVALID_ARGUMENT, () -> listing(CHAT))).contains("no spec", "chat");
    refused(Code.INVALID_ARGUMENT, () -> tools.definitions(CHAT));
    refused(Code.INVALID_ARGUMENT, () -> Conversation.of(null));
    refused(Code.INVALID_ARGUMENT, () -> CHAT.withTenant(null));
    assertThat(sandboxes.sessions()).isEmpty();
    assertThat(listing(Conversation.of("known"))).isEqualTo(EMPTY);
  }

  @Test
  void aRefusedOpenReachesTheApplicationAndKeepsTheNotice() {
    tools.session(CHAT).close();
    sandboxes.refuseNextOpen(Code.QUOTA_EXCEEDED);
    refused(Code.QUOTA_EXCEEDED, () -> listing(CHAT));
    assertThat(listing(CHAT)).contains("State was lost");
  }

  @Test
  void aHookThatFailsClosesTheSessionAndTheNextCallStartsAfresh() {
    AtomicInteger opens = new AtomicInteger();
    use(
        builder()
            .onOpen(
                (conversation, session) ->
                    session.files().write(opens.incrementAndGet() == 1 ? "/usr/a" : "a", "")));
    refused(Code.PERMISSION_DENIED, () -> listing(CHAT));
    assertThat(sandboxes.sessions()).extracting(SandboxSession::state).containsExactly(State.ENDED);
    assertThat(listing(CHAT)).isEqualTo("a (0 bytes)");
  }

  @Test
  void closingEndsEverySessionAndLeavesTheProviderOpen() {
    listing(CHAT);
    listing(Conversation.of("other"));
    tools.close();
    assertThat(sandboxes.list(Selector.all())).isEmpty();
    refused(Code.HALTED, () -> listing(CHAT));
    sandboxes.open(SPEC).close();
  }

  @Test
  void onlyTheLatestEndedConversationsAreRememberedAndFailedOnesAreNot() {
    Sessions sessions =
        new Sessions(
            sandboxes,
            conversation -> conversation.user().isEmpty() ? SPEC : null,
            ofMinutes(1),
            List.of(),
            3);
    SandboxSession live = sessions.get(CHAT);
    for (int i = 0; i < 20; i++) {
      sessions.get(Conversation.of("ended-" + i)).close();
    }
    for (int i = 0; i < 20; i++) {
      Conversation unknown = CHAT.withUser("unknown-" + i);
      refused(Code.INVALID_ARGUMENT, () -> sessions.get(unknown));
    }
    assertThat(sessions.slotCount()).isEqualTo(1 + 3);
    assertThat(sessions.get(CHAT)).isSameAs(live);
    Conversation latest = Conversation.of("ended-19");
    assertThat(sessions.takeNotice(latest, sessions.get(latest))).isPresent();
    sessions.close();
  }

  @Test
  void aCeilingBelowTheDefaultIdleLimitNamesTheCure() {
    Limits most = Limits.builder().idle(Duration.ofMinutes(5)).build();
    try (FakeSandboxes strict =
        FakeSandboxes.builder().ceiling(Ceiling.builder().limits(most).build()).build()) {
      use(SandboxTools.builder(strict, SPEC));
      assertThat(refused(Code.EXCEEDS_CEILING, () -> listing(CHAT))).contains("Builder.idle");
      use(SandboxTools.builder(strict, SPEC).idle(Duration.ofMinutes(5)));
      assertThat(listing(CHAT)).contains("empty");
    }
  }
}
