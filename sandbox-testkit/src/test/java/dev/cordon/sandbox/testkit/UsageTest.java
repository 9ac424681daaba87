package dev.cordon.sandbox.testkit;

import static org.assertj.core.api.Assertions.assertThat;

import dev.cordon.sandbox.Limit;
import dev.cordon.sandbox.Limits;
import dev.cordon.sandbox.SessionUsage;
import java.time.Duration;
import org.junit.jupiter.api.Test;

class UsageTest extends Fixture {
  @Test
  void usageCountsFilesAndRunsAndTakesTheRestFromTheTest() {
    sandboxes.onCommand("serve").hang();
    FakeSession session = open();
    session.files().write("file", new byte[8192]);
    session.start(command("serve"));
    session.setUsage(Duration.ofSeconds(3), 1 << 20);

    assertThat(session.usage())
        .isEqualTo(
            SessionUsage.builder()
                .cpuTime(Duration.ofSeconds(3))
                .memory(1 << 20)
                .disk(8192)
                .processes(1)
                .build())
        .hasToString("CPU 3s, memory 1MiB, disk 8KiB, processes 1, sent 0B, received 0B");
    session.close();
    assertThat(session.usage())
        .isEqualTo(SessionUsage.builder().cpuTime(Duration.ofSeconds(3)).build());
  }

  @Test
  void askingIsNotActivity() {
    FakeSession session = open(Limits.builder().idle(Duration.ofMinutes(1)));

    for (int i = 0; i < 7; i++) {
      clock.advance(Duration.ofSeconds(10));
      session.usage();
    }

    assertThat(session.teardown().orElseThrow().limit()).contains(Limit.IDLE);
  }
}
