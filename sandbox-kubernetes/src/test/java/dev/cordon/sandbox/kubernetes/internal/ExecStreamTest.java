package dev.cordon.sandbox.kubernetes.internal;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.fabric8.kubernetes.client.http.WebSocket;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.concurrent.FutureTask;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

class ExecStreamTest implements WebSocket {
  private final ExecStream stream = new ExecStream();
  private final AtomicInteger requested = new AtomicInteger();
  private final AtomicLong queued = new AtomicLong();

  @BeforeEach
  void open() {
    stream.onOpen(this);
  }

  private void receive(int number, String text) {
    stream.onMessage(this, ByteBuffer.wrap(((char) number + text).getBytes(UTF_8)));
  }

  @Test
  void noMoreOutputIsAskedForUntilTheLastHasBeenRead() throws IOException {
    receive(1, "abc");
    assertThat(stream.output().readNBytes(2)).asString(UTF_8).isEqualTo("ab");
    assertThat(requested).hasValue(0);
    assertThat(stream.output().read()).isEqualTo('c');
    assertThat(requested).hasValue(1);
  }

  @Test
  void aWriterWaitsWithOneMessageQueuedUntilTheStreamIsClosed() {
    FutureTask<Void> writing =
        new FutureTask<>(
            () -> {
              stream.input().write(new byte[1 << 20]);
              return null;
            });
    Thread writer = new Thread(writing);
    writer.start();
    await()
        .atMost(Duration.ofMinutes(1))
        .until(() -> writer.getState() == Thread.State.TIMED_WAITING);
    assertThat(queued).hasValue(1 + 64 * 1024);
    stream.close();
    assertThat(writing)
        .failsWithin(Duration.ofMinutes(1))
        .withThrowableThat()
        .withCauseInstanceOf(IOException.class);
  }

  @Test
  void onlyTheEndOfAFloodOfErrorsIsKept() {
    for (int i = 0; i < 10; i++) {
      receive(2, "x".repeat(30_000));
    }
    receive(2, "the end");
    assertThat(stream.lastWords()).hasSize(4096).endsWith("xthe end");
  }

  @Override
  public boolean send(ByteBuffer message) {
    queued.addAndGet(message.remaining());
    return true;
  }

  @Override
  public boolean sendClose(int code, String reason) {
    return true;
  }

  @Override
  public long queueSize() {
    return queued.get();
  }

  @Override
  public void request() {
    requested.incrementAndGet();
  }
}
