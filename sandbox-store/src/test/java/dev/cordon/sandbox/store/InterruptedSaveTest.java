package dev.cordon.sandbox.store;

import static org.assertj.core.api.Assertions.assertThat;

import dev.cordon.sandbox.Restored;
import dev.cordon.sandbox.SandboxSession;
import dev.cordon.sandbox.core.Sandboxes;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Random;
import java.util.concurrent.locks.LockSupport;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Real JVMs are killed and frozen while they save. bin/soak raises the counts. */
@Tag("gvisor")
class InterruptedSaveTest {
  private final Random moments = new Random(Long.getLong("cordon.seed", 1));
  @TempDir Path folder;
  private Sandboxes sandboxes;
  private Process writer;

  @BeforeEach
  void makeTheStore() {
    sandboxes = Ledger.provider(folder.resolve("store"));
  }

  @AfterEach
  void stop() {
    writer.destroyForcibly().onExit().join();
    sandboxes.close();
  }

  /**
   * Starts a writer, and returns the version that it is saving, at a seeded moment of that save.
   */
  private int startAndAwaitASave() throws IOException {
    writer =
        new ProcessBuilder(Ledger.command(Ledger.class, folder.resolve("store")))
            .redirectError(ProcessBuilder.Redirect.INHERIT)
            .start();
    long lastSave = 0;
    for (int before = 2 + moments.nextInt(4); before > 0; before--) {
      hear("saving");
      long began = System.nanoTime();
      hear("saved");
      lastSave = System.nanoTime() - began;
    }
    int version = hear("saving");
    LockSupport.parkNanos((long) (moments.nextDouble() * lastSave));
    return version;
  }

  private int hear(String word) throws IOException {
    String line = writer.inputReader().readLine();
    assertThat(line).startsWith(word + " ");
    return Integer.parseInt(line.substring(word.length() + 1));
  }

  private void signal(String name) throws Exception {
    new ProcessBuilder("bash", "-c", "kill -s " + name + " " + writer.pid()).start().waitFor();
  }

  @Test
  void aKillDuringASaveLeavesTheOldOrTheNewVersionWhole() throws Exception {
    int[] left = new int[2];
    int between = 0;
    while (left[0] + left[1] < Integer.getInteger("cordon.kills", 2)) {
      String last = "saving " + startAndAwaitASave();
      writer.toHandle().destroyForcibly();
      writer.waitFor();
      last = writer.inputReader().lines().reduce(last, (earlier, later) -> later);
      int named = Integer.parseInt(last.replaceAll("\\D", ""));

      int saved = Ledger.savedVersion(sandboxes, folder);

      if (last.startsWith("saving")) {
        assertThat(saved).isBetween(named - 1, named);
        left[saved - named + 1]++;
      } else {
        assertThat(saved).isEqualTo(named);
        between++;
      }
    }
    System.out.printf(
        "Kills during a save left the old version %d times and the new one %d times. %d more came"
            + " between saves.%n",
        left[0], left[1], between);
    try (SandboxSession next = sandboxes.open(Ledger.SPEC)) {
      assertThat(next.restored()).contains(Restored.of(Restored.Kept.FILES, false));
    }
  }

  @Test
  void aHolderThatWasFrozenPastItsLeaseCannotWrite() throws Exception {
    for (int round = Integer.getInteger("cordon.freezes", 1); round > 0; round--) {
      startAndAwaitASave();
      signal("STOP");
      int newest;
      try (SandboxSession next = sandboxes.open(Ledger.SPEC)) {
        // Further than the frozen one could get by finishing its save.
        Ledger.advance(next);
        Ledger.advance(next);
        newest = Ledger.advance(next);
      }

      signal("CONT");

      assertThat(writer.inputReader().lines().limit(5)).last().isEqualTo("SESSION_ENDED");
      assertThat(writer.waitFor()).isZero();
      assertThat(Ledger.savedVersion(sandboxes, folder)).isEqualTo(newest);
    }
  }
}
