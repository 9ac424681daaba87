package dev.cordon.sandbox.daytona.internal;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.IOException;
import java.nio.ByteBuffer;
import okhttp3.Request;
import okhttp3.WebSocket;
import okio.Buffer;
import okio.ByteString;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** What may wait in the socket's queue. A real socket would hide megabytes in the kernel. */
class RelayTest {
  private final Stalled socket = new Stalled();
  private final Relay relay = new Relay(socket, null, why -> {});
  private final Frames frames = new Frames();

  private void writeAndCredit(int size, int times) throws IOException {
    byte[] credit = ByteBuffer.allocate(4).putInt(Frames.cost(size)).array();
    for (int i = 0; i < times; i++) {
      relay.input().write(new byte[size]);
      relay.receive(new Buffer().write(frames.encode(Frames.CREDIT, credit, 0, 4)));
    }
  }

  @ParameterizedTest
  @ValueSource(ints = {1, 1023, 32 * 1024 - 1, 32 * 1024})
  void aWindowMayWaitUnsentAgainAndAgain(int size) throws IOException {
    for (int round = 0; round < 3; round++) {
      socket.queued = 0;
      writeAndCredit(size, 1024 / Frames.cost(size) + 1);
    }

    assertThat(socket.cancelled).isFalse();
  }

  @ParameterizedTest
  @ValueSource(ints = {1, 32 * 1024})
  void creditForWhatWasNeverReadBreaksTheLink(int size) {
    assertThatThrownBy(() -> writeAndCredit(size, 1200 / Frames.cost(size)))
        .hasMessageContaining("credit for input that it has not read");
    assertThat(socket.cancelled).isTrue();
  }

  private static final class Stalled implements WebSocket {
    long queued;
    boolean cancelled;

    @Override
    public boolean send(ByteString bytes) {
      queued += bytes.size();
      return true;
    }

    @Override
    public boolean send(String text) {
      throw new UnsupportedOperationException();
    }

    @Override
    public long queueSize() {
      return queued;
    }

    @Override
    public void cancel() {
      cancelled = true;
    }

    @Override
    public boolean close(int code, String reason) {
      throw new UnsupportedOperationException();
    }

    @Override
    public Request request() {
      throw new UnsupportedOperationException();
    }
  }
}
