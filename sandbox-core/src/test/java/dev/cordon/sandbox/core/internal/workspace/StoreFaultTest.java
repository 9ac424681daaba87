package dev.cordon.sandbox.core.internal.workspace;

import static org.assertj.core.api.Assertions.assertThat;

import dev.cordon.sandbox.Restored;
import dev.cordon.sandbox.SandboxException;
import dev.cordon.sandbox.SandboxException.Code;
import dev.cordon.sandbox.TeardownReport.Reason;
import dev.cordon.sandbox.Workspace;
import dev.cordon.sandbox.WorkspaceId;
import dev.cordon.sandbox.WorkspaceInfo;
import dev.cordon.sandbox.core.Store;
import dev.cordon.sandbox.core.internal.engine.EndCause;
import dev.cordon.sandbox.core.internal.store.Replica;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.Set;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicReference;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class StoreFaultTest extends Rig {
  private Session saved(String text) {
    Session session = open();
    session.tree.write("a", text).write("b", text);
    return session.save();
  }

  /** Returns a hook that acts at the call with this number. */
  private static Hook at(int number, AtomicInteger calls, Hook action) {
    return call -> {
      if (calls.getAndIncrement() == number) {
        action.run(call);
      }
    };
  }

  @Test
  void aHolderThatIsFrozenAtAnyStepHarmsNothingOfTheNext() {
    for (int step = 0; ; step++) {
      saved("first").close();
      AtomicInteger calls = new AtomicInteger();
      AtomicReference<Session> next = new AtomicReference<>();
      store.before =
          at(
              step,
              calls,
              call -> {
                lapse();
                next.set(open());
                assertThat(next.get().tree.read("a")).isEqualTo(next.get().tree.read("b"));
                next.get().tree.write("a", "newer").write("c", "newer");
                next.get().save();
              });
      try {
        saved("stale").close();
      } catch (SandboxException | AssertionError e) {
        assertThat(e).hasMessageFindingMatch("no longer has|Another session has");
      }
      store.before = call -> {};
      if (next.get() == null) {
        assertThat(step).isGreaterThan(12);
        return;
      }
      next.get().close();
      Session last = open().close();
      assertThat(last.tree.read("a") + last.tree.read("c")).isEqualTo("newernewer");
      assertThat(last.tree.read("b")).isIn("first", "stale");
    }
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void aFailureAtAnyStepLeavesOneWholeVersionAndTheNextSaveWorks(boolean afterItsEffect)
      throws IOException {
    for (int step = 0; ; step++) {
      Session session = saved("old");
      AtomicInteger calls = new AtomicInteger();
      Hook failing =
          at(
              step,
              calls,
              call -> {
                throw new IOException("No space left on device");
              });
      store.before = afterItsEffect ? call -> {} : failing;
      store.after = afterItsEffect ? failing : call -> {};
      session.tree.write("a", "new").write("b", "new");
      try {
        session.save();
      } catch (SandboxException e) {
        assertThat(e.code()).isEqualTo(Code.STORE_UNAVAILABLE);
        assertThat(e).hasMessageContainingAll("Cannot save the workspace", "No space left");
      }
      store.before = store.after = call -> {};

      session.tree.write("c", "later " + step);
      session.close();
      Set<String> left = store.blobs().keySet();
      Session next = open().close();
      assertThat(next.tree.read("a") + next.tree.read("b")).isEqualTo("newnew");
      assertThat(next.tree.read("c")).isEqualTo("later " + step);
      assertThat(store.blobs().keySet()).isEqualTo(left);
      if (calls.get() <= step) {
        assertThat(step).isGreaterThan(2);
        return;
      }
    }
  }

  @Test
  void aWrongKeyIsNamedAndDisturbsNeitherTheDataNorItsHolder() {
    Session holder = saved("text");

    assertThat(refused(Code.BAD_WORKSPACE, () -> open(key(2)))).contains("under another key");
    holder.close();
    assertThat(refused(Code.BAD_WORKSPACE, () -> open(key(2)))).contains("under another key");
    assertThat(open().tree.read("a")).isEqualTo("text");
  }

  @Test
  void rotatingMovesAWorkspaceToTheNewKeyAndRewritesNoContent() {
    Session holder = saved("text");
    store.bytesPut = 0;

    assertThat(refused(Code.BAD_WORKSPACE, catalog(key(2))::rotateKey)).contains("1 could not");
    assertThat(catalog(key(2), KEY).rotateKey()).isEqualTo(1);
    assertThat(catalog(key(2), KEY).rotateKey()).isZero();

    holder.close();
    assertThat(store.bytesPut).isZero();
    assertThat(managed).containsExactly("rotateKey");
    refused(Code.BAD_WORKSPACE, this::open);
    assertThat(open(key(2)).tree.read("a")).isEqualTo("text");
  }

  @Test
  void damageToAnyBlobIsNamedAndPuttingItBackMendsAll() throws IOException {
    saved("text").close();
    String folder = Head.nameOf(ID);

    for (var blob : store.blobs().entrySet()) {
      byte[] whole = blob.getValue();
      for (int at : new int[] {0, whole.length / 2, whole.length - 1}) {
        byte[] changed = whole.clone();
        changed[at] ^= 1;
        store.put(folder, blob.getKey(), changed, changed.length);
        assertThat(refused(Code.BAD_WORKSPACE, this::open)).contains("damaged", blob.getKey());
        store.put(folder, blob.getKey(), whole, at);
        assertThat(refused(Code.BAD_WORKSPACE, this::open)).contains("cut short");
      }
      store.delete(folder, List.of(blob.getKey()));
      assertThat(refused(Code.BAD_WORKSPACE, this::open)).contains("missing");
      store.put(folder, blob.getKey(), whole, whole.length);
    }
    assertThat(open().tree.read("b")).isEqualTo("text");
  }

  @Test
  void anExportSavesAllButTheDamagedFile(@TempDir Path host) throws IOException {
    saved("text").close();
    var pack =
        Collections.max(
            store.blobs().entrySet(), Comparator.comparing(blob -> blob.getValue().length));
    pack.getValue()[0] ^= 1;
    store.put(Head.nameOf(ID), pack.getKey(), pack.getValue(), pack.getValue().length);

    assertThat(catalog(KEY).export(ID, host).leftOut()).containsOnlyKeys("/workspace/a");
    assertThat(host.resolve("workspace").toFile().list()).containsOnly("b");
  }

  @Test
  void aRecordThatIsDamagedMisplacedOrNewerIsRefusedAndCanBeDeleted() throws IOException {
    saved("text").close();
    byte[] whole = store.read(Heads.key(ID)).orElseThrow().value();

    for (int at = 4; at < whole.length; at++) {
      byte[] changed = whole.clone();
      changed[at] ^= 1;
      store.put(Heads.key(ID), changed);
      assertThat(refused(Code.BAD_WORKSPACE, this::open)).contains("is damaged");
    }
    WorkspaceId other = ID.withTenant("acme");
    store.put(Heads.key(other), whole);
    refused(Code.BAD_WORKSPACE, () -> catalog(KEY).export(other, Path.of("unused")));
    store.put(Heads.key(ID), new byte[] {0, 0, 0, 2});
    assertThat(refused(Code.BAD_WORKSPACE, this::open)).contains("format 2", "Upgrade");

    assertThat(catalog().list()).isEmpty();
    assertThat(catalog().delete(ID)).isTrue();
    assertThat(store.blobs()).isEmpty();
  }

  @Test
  void deletingEndsTheHolderAndLeavesNothing() throws IOException {
    Session holder = saved("text");

    assertThat(catalog().delete(ID)).isTrue();

    assertThat(holder.lost).isTrue();
    holder.tree.write("a", "more");
    refused(Code.SESSION_ENDED, holder::save);
    assertThat(store.blobs()).isEmpty();
    assertThat(store.list(Heads.FOLDER)).isEmpty();
    assertThat(catalog().delete(ID)).isFalse();
  }

  @Test
  void anUnusedWorkspaceIsSweptAwayAndAnOpenOneIsNot() throws IOException {
    Session holder = saved("text");
    clock.advance(Duration.ofDays(31));
    assertThat(catalog().list()).singleElement().matches(WorkspaceInfo::isOpen);
    holder.close();

    clock.advance(Duration.ofDays(29));
    assertThat(store.blobs()).isNotEmpty();
    clock.advance(Duration.ofDays(2));
    assertThat(store.blobs()).isEmpty();
    assertThat(managed).containsExactly("expire");
    clock.advance(Duration.ofDays(31));
    assertThat(store.list(Heads.FOLDER)).isEmpty();
  }

  @Test
  void aSaveThatFindsNoChangeCountsAsUseIfItsJvmIsThenKilled() {
    Session holder = saved("text");
    clock.advance(Duration.ofDays(31));
    holder.save();
    lapse();
    assertThat(open().tree.read("a")).isEqualTo("text");
  }

  @Test
  void foldersThatASandboxOnlyImpliesAreBounded() {
    Session session = open();
    for (int file = 0; file < 101; file++) {
      session.tree.write(file + "/d".repeat(100), "");
    }
    session.close();
    assertThat(refused(Code.BAD_WORKSPACE, this::open)).contains("folders that it did not name");
  }

  @Test
  void aLastSaveThatFailsSaysWhy() {
    Session holder = saved("text");
    holder.tree.failure = new IOException("Input/output error");
    holder.lifecycle.end(EndCause.of(Reason.CLOSED, "The application closed it."));
    holder.workspace.saveAtTheEnd();
    assertThat(holder.workspace.release()).get().asString().contains("Input/output error");
  }

  @Test
  void whatAnExportMayBeReadingIsKeptUntilLater(@TempDir Path host) throws IOException {
    Session holder = saved("old");
    Set<String> old = store.blobs().keySet();
    catalog(KEY).export(ID, host);

    holder.tree.write("a", "new").write("b", "new");
    holder.save();
    assertThat(store.blobs().keySet()).containsAll(old);

    clock.advance(Duration.ofMinutes(3));
    holder.tree.write("a", "newer");
    holder.save();
    assertThat(store.blobs().keySet()).doesNotContainAnyElementsOf(old);
  }

  @Test
  void aReleaseThatFailsIsMadeGoodWhenTheWorkspaceIsNextWanted() {
    Session holder = saved("text");
    store.before =
        call -> {
          throw new IOException("Connection refused");
        };
    holder.workspace.saveAtTheEnd();
    assertThat(holder.workspace.release()).get().asString().contains("Connection refused");
    store.before = call -> {};

    Holds holds =
        new Holds(
            new Replica(Store.of(store, store, List.of(KEY)).settings(), clock),
            clock,
            (id, details) -> {});
    Hold hold = holds.take(ID, Workspace.named("chat"), () -> {});

    assertThat(hold.found()).isEqualTo(Restored.of(Restored.Kept.FILES, false));
  }
}
