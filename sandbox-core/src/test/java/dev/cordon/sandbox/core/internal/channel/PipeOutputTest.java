package dev.cordon.sandbox.core.internal.channel;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.FileInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Path;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;

/** On the smallest pipe that Linux has. A write that waited would wait for ever. */
@EnabledOnOs(OS.LINUX)
@Timeout(value = 60, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
class PipeOutputTest {
  private static final String HOLD_A_PIPE =
      "import fcntl, os; r, w = os.pipe(); fcntl.fcntl(w, 1031, 1); print(r, flush=True); input()";

  private Process holder;
  private PipeOutput out;
  private InputStream in;

  @BeforeEach
  void open() throws IOException {
    holder = new ProcessBuilder("python3", "-c", HOLD_A_PIPE).start();
    Path pipe = Path.of("/proc/" + holder.pid() + "/fd/" + holder.inputReader(UTF_8).readLine());
    out = new PipeOutput(pipe);
    in = new FileInputStream(pipe.toFile());
  }

  @AfterEach
  void close() throws IOException {
    holder.destroy();
    in.close();
    out.close();
  }

  @Test
  void anOfferNeverWaitsHoweverMuchHasBeenRead() throws IOException {
    Random random = new Random(1);
    int taken = 0;
    int unread = 0;
    for (int round = 0; round < 20_000; round++) {
      int size = 1 + random.nextInt(random.nextBoolean() ? 100 : 5000);
      if (out.offer(new byte[size])) {
        taken++;
        unread += size;
      }
      int wanted = random.nextInt(4) == 0 ? unread : random.nextInt(unread + 1);
      unread -= in.readNBytes(new byte[wanted], 0, wanted);
      assertThat(in.available()).isEqualTo(unread);
    }
    assertThat(taken).isBetween(10_000, 19_000);
  }

  @Test
  void framesKeepTheirOrderAndNoSenderWaitsForAReaderThatHasStopped() throws IOException {
    FrameWriter writer = new FrameWriter();
    writer.start(out, new byte[0], () -> {});
    for (int batch : new int[] {1, 2, 200, 1, 200}) {
      for (int number = 0; number < batch; number++) {
        assertThat(writer.offer(FrameType.DATA.frame(number + 1, new byte[1000]))).isTrue();
      }
      FrameDecoder frames = new FrameDecoder(in);
      for (int number = 0; number < batch; number++) {
        assertThat(frames.next().stream()).isEqualTo(number + 1);
      }
    }
    writer.close();
  }

  @Test
  void aReaderThatHasGoneIsReportedOnAnotherThread() throws Exception {
    CompletableFuture<Thread> told = new CompletableFuture<>();
    FrameWriter writer = new FrameWriter();
    writer.start(out, new byte[1], () -> told.complete(Thread.currentThread()));
    assertThat(in.read()).isZero();
    in.close();
    holder.destroy();
    holder.waitFor();

    writer.offer(new byte[1]);
    assertThat(told.get()).isNotEqualTo(Thread.currentThread());
  }
}
