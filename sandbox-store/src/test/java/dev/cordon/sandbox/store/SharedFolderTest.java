package dev.cordon.sandbox.store;

import static org.assertj.core.api.Assertions.assertThat;

import dev.cordon.sandbox.core.internal.store.Records;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Real JVMs on one folder. */
@Tag("slow")
class SharedFolderTest {
  @TempDir Path folder;
  private Records records;

  @BeforeEach
  void open() throws IOException {
    records = Stores.folder(folder, StoreContract.KEY).settings().records();
    records.put("count", OtherJvm.valueOf(0));
  }

  @Test
  void aFrozenWriterBlocksNobodyAndWinsNothingStale() throws Exception {
    List<Integer> won = new ArrayList<>();
    try (OtherJvm other = new OtherJvm(folder)) {
      other.tell("count");
      for (int round = 0; round < 20; round++) {
        won.add(Integer.parseInt(other.hear()));
        other.signal("STOP");
        for (int i = 0; i < 3; i++) {
          won.add(OtherJvm.increment(records));
        }
        other.signal("CONT");
      }
      other.tell("stop");
      for (String line = other.hear(); !line.equals("stopped"); line = other.hear()) {
        won.add(Integer.parseInt(line));
      }
    }
    assertThat(won).doesNotHaveDuplicates().hasSize(OtherJvm.countIn(records.read("count").get()));
  }

  @Test
  void aKilledWriterLeavesAWholeValueAndLosesNoneThatReturned() throws Exception {
    for (int round = 0; round < 4; round++) {
      int returned;
      try (OtherJvm other = new OtherJvm(folder)) {
        other.tell("count");
        returned = Integer.parseInt(other.hear());
        other.signal("KILL");
        for (String line = other.hear(); line != null; line = other.hear()) {
          returned = Integer.parseInt(line);
        }
      }
      assertThat(records.read("count").orElseThrow().value())
          .isIn(OtherJvm.valueOf(returned), OtherJvm.valueOf(returned + 1));
    }
  }

  @Test
  void jvmsThatRaceFillAQuotaExactly() throws Exception {
    try (OtherJvm one = new OtherJvm(folder);
        OtherJvm two = new OtherJvm(folder);
        OtherJvm three = new OtherJvm(folder)) {
      assertThat(race("uncapped", one, two, three)).isEqualTo(21);
      assertThat(race("acme", one, two, three)).isEqualTo(7);
    }
  }

  private static int race(String tenant, OtherJvm... all) throws IOException {
    for (OtherJvm jvm : all) {
      jvm.tell(tenant);
    }
    int opened = 0;
    for (OtherJvm jvm : all) {
      opened += Integer.parseInt(jvm.hear());
    }
    return opened;
  }
}
