package dev.cordon.sandbox.testkit;

import static java.time.Duration.ofMillis;
import static java.time.Duration.ofMinutes;
import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.cordon.sandbox.AuditEvent;
import dev.cordon.sandbox.Ceiling;
import dev.cordon.sandbox.Limits;
import dev.cordon.sandbox.Restored;
import dev.cordon.sandbox.SandboxException.Code;
import dev.cordon.sandbox.SandboxSession;
import dev.cordon.sandbox.SandboxSpec;
import dev.cordon.sandbox.Selector;
import dev.cordon.sandbox.TeardownReport;
import dev.cordon.sandbox.Workspace;
import dev.cordon.sandbox.WorkspaceId;
import dev.cordon.sandbox.WorkspaceInfo;
import dev.cordon.sandbox.core.PolicyFile;
import dev.cordon.sandbox.core.Quota;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.Future;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class WorkspaceTest extends Fixture {
  private final FakeSandboxes replica =
      FakeSandboxes.builder().sharingWorkspacesWith(sandboxes).build();

  @AfterEach
  void closeTheReplica() {
    replica.close();
  }

  private static SandboxSpec.Builder chat() {
    return spec().workspace("chat");
  }

  private static Restored.Kept kept(SandboxSession session) {
    return session.restored().orElseThrow().kept();
  }

  private void save(SandboxSpec.Builder spec, String text) {
    try (SandboxSession session = open(spec)) {
      session.files().write("note", text);
    }
  }

  @Test
  void theWorkspaceAndTheHomeFolderComeBackAndNothingElse() {
    try (SandboxSession first = open(chat())) {
      assertThat(kept(first)).isEqualTo(Restored.Kept.NOTHING);
      List.of("a/é", "a-b", "/home/sandbox/.rc", "/tmp/gone")
          .forEach(path -> first.files().write(path, path));
    }

    SandboxSession second = replica.open(chat().agent("other").build());

    assertThat(second.restored()).contains(Restored.of(Restored.Kept.FILES, true));
    assertThat(List.of("a/é", "a-b", "/home/sandbox/.rc"))
        .allMatch(path -> second.files().readString(path).equals(path));
    assertThat(second.files().exists("/tmp/gone")).isFalse();
    assertThat(second.saveWorkspace().changed()).isZero();
    assertThat(sandboxes.events(AuditEvent.Type.WORKSPACE_SAVED))
        .singleElement()
        .extracting(event -> event.details().get("workspace"))
        .isEqualTo("chat");
  }

  @Test
  void anAbsentTenantOrUserMatchesOnlyAnAbsentOne() {
    List<SandboxSpec.Builder> specs =
        List.of(
            chat(),
            chat().tenant("a"),
            chat().user("a"),
            chat().tenant("a").user("a"),
            spec().workspace("Chat"),
            spec().workspace("../chat"));
    specs.forEach(spec -> save(spec, "of " + specs.indexOf(spec)));

    assertThat(specs)
        .allMatch(
            spec -> open(spec).files().readString("note").equals("of " + specs.indexOf(spec)));
    assertThat(sandboxes.workspaces().list()).hasSameSizeAs(specs).allMatch(WorkspaceInfo::isOpen);
    assertThat(sandboxes.workspaces().delete(WorkspaceId.of("chat").withUser("a"))).isTrue();
    assertThat(sandboxes.list(Selector.all())).hasSize(specs.size() - 1);
    assertThat(sandboxes.events(AuditEvent.Type.WORKSPACE_MANAGED))
        .singleElement()
        .matches(event -> event.identity().user().isPresent());
  }

  @Test
  void anIdleSessionIsSavedAndTakenOverEvenAtItsQuota() {
    try (FakeSandboxes one =
        FakeSandboxes.builder().quota(Quota.concurrentSessions(Selector.all(), 1)).build()) {
      SandboxSession first = one.open(chat().build());
      first.files().write("note", "unsaved");

      assertThat(one.open(chat().build()).files().readString("note")).isEqualTo("unsaved");
      assertThat(refused(Code.SESSION_ENDED, first::saveWorkspace)).contains("took over");
    }
  }

  @Test
  void aBusySessionIsWaitedFor() throws Exception {
    SandboxSession first = open(chat());
    SandboxSpec hasty = spec().workspace(Workspace.named("chat").waitingUpTo(ofMillis(1))).build();

    Future<FakeSession> second =
        first.asOneCall(
            () -> {
              assertThat(refused(Code.WORKSPACE_BUSY, () -> replica.open(hasty)))
                  .contains("within 1ms");
              Future<FakeSession> waiting = threads.submit(() -> replica.open(chat().build()));
              first.files().write("note", "done");
              return waiting;
            });

    assertThat(second.get().files().readString("note")).isEqualTo("done");
  }

  @Test
  void anEndThatIsNotOrderlySavesNothingAndTheNextSessionKnows() {
    FakeSession first = open(chat());
    first.files().write("note", "saved");
    first.saveWorkspace();
    first.files().write("note", "unsaved");
    first.crash();

    SandboxSession second = open(chat());

    assertThat(first.teardown().orElseThrow().failures())
        .containsOnlyKeys(TeardownReport.Check.WORKSPACE_SAVED);
    assertThat(second.files().readString("note")).isEqualTo("saved");
    assertThat(second.restored()).contains(Restored.of(Restored.Kept.FILES, false));
  }

  @Test
  void anOpenThatFailsLeavesTheWorkspaceAsItWas() {
    save(chat(), "x".repeat(2 << 20));
    sandboxes.refuseNextOpen(Code.START_FAILED);

    refused(Code.START_FAILED, () -> open(chat()));
    assertThat(
            refused(
                Code.LIMIT_EXCEEDED,
                () -> open(chat().limits(Limits.builder().disk(1 << 20).build()))))
        .contains("do not fit", "disk: 1MiB");

    assertThat(sandboxes.workspaces().list())
        .singleElement()
        .matches(info -> !info.isOpen() && info.size() == 2 << 20);
    assertThat(open(chat()).restored()).contains(Restored.of(Restored.Kept.FILES, true));
  }

  @Test
  void aWorkspaceThatHasExpiredSaysSo() {
    SandboxSpec.Builder brief =
        spec().workspace(Workspace.named("chat").expiringAfter(ofSeconds(10)));
    save(brief, "text");
    clock.advance(ofSeconds(11));

    SandboxSession session = open(brief);

    assertThat(kept(session)).isEqualTo(Restored.Kept.EXPIRED);
    assertThat(session.files().list(".")).isEmpty();
  }

  @Test
  void memoryIsKeptOverAnIdleSpellOnceAndOnlyForTheSameLimits() {
    Limits limits = Limits.builder().idle(ofMinutes(1)).build();
    SandboxSpec.Builder spec =
        spec().workspace(Workspace.named("chat").keepingVariables()).limits(limits);
    open(spec).files().write("/tmp/note", "in memory");
    clock.advance(ofMinutes(2));

    FakeSession second = open(spec);
    assertThat(kept(second)).isEqualTo(Restored.Kept.VARIABLES);
    assertThat(second.files().readString("/tmp/note")).isEqualTo("in memory");
    second.crash();

    SandboxSession third = open(spec);
    assertThat(kept(third)).isEqualTo(Restored.Kept.FILES);
    third.files().write("note", "text");
    clock.advance(ofMinutes(2));
    SandboxSession larger = open(spec.limits(limits.toBuilder().memory(3L << 30).build()));
    assertThat(kept(larger)).isEqualTo(Restored.Kept.FILES);
    assertThat(larger.files().readString("note")).isEqualTo("text");
  }

  @Test
  void memoryPassesToNoOtherAgentAndToNoSpecWithOtherVariables() {
    SandboxSpec.Builder spec = spec().workspace(Workspace.named("chat").keepingVariables());
    open(spec.env("TOKEN", "first"));
    assertThat(kept(open(spec))).isEqualTo(Restored.Kept.VARIABLES);
    assertThat(kept(open(spec.env("TOKEN", "second")))).isEqualTo(Restored.Kept.FILES);
    assertThat(kept(open(spec.agent("other")))).isEqualTo(Restored.Kept.FILES);
  }

  @Test
  void aDrainRefusesNewSessionsAndWaitsForCallsAndSaves() throws Exception {
    SandboxSession idle = open();
    SandboxSession busy = open(chat());

    Future<List<TeardownReport>> drained =
        busy.asOneCall(
            () -> {
              Future<List<TeardownReport>> draining =
                  threads.submit(() -> sandboxes.drain(ofMinutes(1)));
              await(() -> idle.teardown().isPresent());
              assertThat(refused(Code.HALTED, this::open)).contains("draining");
              busy.files().write("note", "finished");
              return draining;
            });

    assertThat(drained.get()).hasSize(2).allMatch(TeardownReport::isClean);
    assertThat(replica.open(chat().build()).files().readString("note")).isEqualTo("finished");
  }

  @Test
  void aDrainEndsWhatOutlastsItsTimeAndStillSaves() {
    SandboxSession busy = open(chat());
    busy.files().write("note", "so far");

    assertThat(busy.asOneCall(() -> sandboxes.drain(ofMillis(1))))
        .singleElement()
        .matches(TeardownReport::isClean);
    assertThat(replica.open(chat().build()).files().readString("note")).isEqualTo("so far");
  }

  @Test
  void aCeilingPermitsOnlyTheWorkspacesThatItNames() {
    Ceiling most = Ceiling.builder().workspaces(Duration.ofDays(1), 1 << 20).build();
    Workspace named = Workspace.named("chat");

    assertThat(refused(Code.EXCEEDS_CEILING, () -> Ceiling.builder().build().admit(chat().build())))
        .contains("lasting workspace");
    assertThat(most.admit(chat().build()).workspace())
        .contains(named.expiringAfter(Duration.ofDays(1)).withMaxSize(1 << 20));
    SandboxSpec greedy =
        spec().workspace(named.expiringAfter(Duration.ofDays(2)).withMaxSize(2 << 20)).build();
    assertThat(refused(Code.EXCEEDS_CEILING, () -> most.admit(greedy))).contains("24h", "1MiB");
  }

  @Test
  void filesNameAWorkspaceAndPermitOne(@TempDir Path host) throws IOException {
    Path policy =
        Files.writeString(
            host.resolve("p.yaml"),
            "version: 1\n"
                + "workspace: {name: chat, ttl: 7d, maxSize: 1GiB, wait: 0s, keepVariables: true}");
    Path ceiling =
        Files.writeString(
            host.resolve("c.yaml"), "version: 1\nworkspaces: {maxTtl: 7d, maxSize: 1GiB}");
    Workspace expected =
        Workspace.named("chat")
            .expiringAfter(Duration.ofDays(7))
            .withMaxSize(1 << 30)
            .waitingUpTo(Duration.ZERO)
            .keepingVariables();

    assertThat(
            PolicyFile.readCeiling(ceiling)
                .admit(PolicyFile.read(policy).agent("test").build())
                .workspace())
        .contains(expected);
    assertThat(PolicyFile.read(policy).workspace("other").agent("test").build().workspace())
        .contains(expected.withName("other"));
    assertThat(
            PolicyFile.read(Files.writeString(policy, "version: 1\nworkspace: chat"))
                .agent("test")
                .build())
        .isEqualTo(chat().build());
    assertThat(PolicyFile.readCeiling(Files.writeString(ceiling, "version: 1\nworkspaces: true")))
        .isEqualTo(Ceiling.builder().workspaces().build());
  }
}
