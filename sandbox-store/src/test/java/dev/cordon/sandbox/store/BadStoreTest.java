package dev.cordon.sandbox.store;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowableOfType;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.cordon.sandbox.SandboxException;
import dev.cordon.sandbox.SandboxException.Code;
import dev.cordon.sandbox.SandboxSession;
import dev.cordon.sandbox.SandboxSpec;
import dev.cordon.sandbox.Selector;
import dev.cordon.sandbox.WorkspaceId;
import dev.cordon.sandbox.core.Sandboxes;
import dev.cordon.sandbox.core.internal.store.Blobs;
import dev.cordon.sandbox.gvisor.Gvisor;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.stream.Stream;
import javax.crypto.KeyGenerator;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** A full disk, a wrong key and a damaged chunk, with real sandboxes and a real folder. */
@Tag("gvisor")
class BadStoreTest {
  private static final SandboxSpec OTHER = Ledger.SPEC.toBuilder().workspace("other").build();

  @TempDir Path folder;

  private static String refusal(Code code, ThrowingCallable call) {
    SandboxException refusal = catchThrowableOfType(SandboxException.class, call);
    assertThat(refusal.code()).as(refusal.getMessage()).isEqualTo(code);
    return refusal.getMessage();
  }

  @Test
  void aWrongKeyAndADamagedChunkAreNamedAndLoseNothingElse() throws Exception {
    Path store = folder.resolve("store");
    try (Sandboxes sandboxes = Ledger.provider(store);
        Sandboxes stranger =
            Sandboxes.builder(Gvisor.local())
                .store(Stores.folder(store, KeyGenerator.getInstance("AES").generateKey()))
                .build()) {
      try (SandboxSession session = sandboxes.open(Ledger.SPEC)) {
        Ledger.advance(session);
      }
      assertThat(refusal(Code.BAD_WORKSPACE, () -> stranger.open(Ledger.SPEC)))
          .contains("\"ledger\"", "saved under another key");

      Path pack = largestBlob(store);
      byte[] whole = Files.readAllBytes(pack);
      byte[] damaged = whole.clone();
      damaged[whole.length / 2] ^= 1;
      Files.write(pack, damaged);
      assertThat(refusal(Code.BAD_WORKSPACE, () -> sandboxes.open(Ledger.SPEC)))
          .contains("damaged", pack.getFileName().toString());
      assertThat(sandboxes.list(Selector.all())).isEmpty();
      sandboxes.open(OTHER).close();
      Path rest = folder.resolve("rest");
      assertThat(sandboxes.workspaces().export(WorkspaceId.of("ledger"), rest).leftOut())
          .containsOnlyKeys("/workspace/v1/0");
      assertThat(rest.resolve("workspace/v1/1")).hasBinaryContent(Ledger.filesOf(1).get("v1/1"));

      Files.write(pack, whole);
      assertThat(Ledger.savedVersion(sandboxes, folder)).isEqualTo(1);
    }
  }

  private static Path largestBlob(Path store) throws IOException {
    try (Stream<Path> all = Files.walk(store.resolve("blobs"))) {
      return all.max(Comparator.comparing(file -> file.toFile().length())).orElseThrow();
    }
  }

  @Test
  void aFullDiskIsNamedAndKeepsTheVersionBefore() throws Exception {
    assumeTrue(System.getProperty("user.name").equals("root"), "Mounting a disk takes root.");
    Path store = Files.createDirectory(folder.resolve("store"));
    // In a mount namespace of its own, which takes the small disk with it.
    List<String> command =
        new ArrayList<>(
            List.of(
                "unshare",
                "--mount",
                "sh",
                "-ec",
                "mount -t tmpfs -o size=12m,mode=700 small \"$0\"; exec \"$@\"",
                store.toString()));
    command.addAll(Ledger.command(BadStoreTest.class, store));
    Process child = new ProcessBuilder(command).redirectErrorStream(true).start();
    String printed = new String(child.getInputStream().readAllBytes(), UTF_8);
    assertThat(child.waitFor()).as(printed).isZero();
  }

  public static void main(String[] arguments) throws IOException {
    Path store = Path.of(arguments[0]);
    try (Sandboxes sandboxes = Ledger.provider(store);
        SandboxSession session = sandboxes.open(Ledger.SPEC)) {
      Ledger.advance(session);
      session.saveWorkspace();
      Ledger.advance(session);
      assertThat(session.exec("head -c 20M /dev/urandom >large").succeeded()).isTrue();

      assertThat(refusal(Code.STORE_UNAVAILABLE, session::saveWorkspace))
          .contains("\"ledger\"", "No space left on device");
      assertThat(Ledger.savedVersion(sandboxes, store.getParent())).isEqualTo(1);

      session.files().delete("large");
      session.saveWorkspace();
      assertThat(Ledger.savedVersion(sandboxes, store.getParent())).isEqualTo(2);

      fillWithContent(Stores.folder(store, StoreContract.KEY).settings().blobs());
      assertThat(sandboxes.halt(Selector.all())).hasSize(1);
    }
  }

  /** As a workload could, with ever smaller saves. */
  private static void fillWithContent(Blobs blobs) {
    for (int size = 1 << 20, count = 0; size > 0; count++) {
      try {
        blobs.put("greedy", "b" + count, new byte[size], size);
      } catch (IOException full) {
        size /= 2;
      }
    }
  }
}
