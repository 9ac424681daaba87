package dev.cordon.sandbox.gvisor.internal.trace;

import static org.assertj.core.api.Assertions.assertThat;

import dev.cordon.sandbox.AuditEvent.Type;
import dev.cordon.sandbox.core.internal.BulkInput;
import dev.cordon.sandbox.core.internal.backend.Traced;
import java.io.IOException;
import java.lang.reflect.Proxy;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Queue;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** Which packets come together, and what a sink does meanwhile, cannot be arranged with runsc. */
class BacklogTest {
  // By process 7 of user 9. The open has the flag O_WRONLY.
  private static final byte[] OPEN = {8, 0, 7, 0, 0, 0, 0, 0, 10, 6, 32, 7, 58, 2, 8, 9, 56, 1};
  private static final byte[] FORK = {8, 0, 2, 0, 0, 0, 0, 0, 10, 6, 32, 7, 58, 2, 8, 9};

  private final Queue<byte[]> socket = new ArrayDeque<>();
  private final List<Object> recorded = new ArrayList<>();
  private Runnable meanwhile = () -> {};
  private final Traced.Listener events =
      (Traced.Listener)
          Proxy.newProxyInstance(
              getClass().getClassLoader(),
              new Class<?>[] {Traced.Listener.class},
              (self, method, arguments) -> {
                recorded.add(arguments[0]);
                meanwhile.run();
                return null;
              });
  private long now;
  private final Backlog backlog = new Backlog(new Translator(events, false), events, () -> now);

  @BeforeEach
  void connect() {
    backlog.readFrom(
        new BulkInput() {
          @Override
          protected int fill(byte[] buffer, int offset, int length) {
            byte[] packet = socket.remove();
            System.arraycopy(packet, 0, buffer, offset, Math.min(length, packet.length));
            return Math.min(length, packet.length);
          }

          @Override
          public int available() {
            return socket.stream().mapToInt(packet -> packet.length).sum();
          }
        });
  }

  private void gather(byte[]... packets) throws IOException {
    socket.addAll(List.of(packets));
    assertThat(backlog.gather()).isEqualTo(packets.length);
  }

  @Test
  void opensWaitOnlyUntilAnyOtherEvent() throws IOException {
    gather(OPEN, OPEN);
    assertThat(recorded).isEmpty();
    gather(FORK, OPEN);
    assertThat(recorded)
        .containsExactly(
            Type.FILE_OPENED, Type.FILE_OPENED, Type.PROCESS_STARTED, Type.FILE_OPENED);
    gather(OPEN);
    assertThat(recorded).hasSize(4);
  }

  @Test
  void newOpensDoNotPutOffTheFirst() throws IOException {
    gather(OPEN);
    now += 400_000_000;
    gather(OPEN);
    assertThat(recorded).isEmpty();
    now += 101_000_000;
    gather(OPEN);
    assertThat(recorded).hasSize(3);
  }

  @Test
  void itHoldsHalfAMebibyteAtMost() throws IOException {
    int fitting = 512 * 1024 / OPEN.length;
    for (int count = 0; count < fitting; count++) {
      gather(OPEN);
    }
    assertThat(recorded).isEmpty();
    gather(OPEN);
    assertThat(recorded).hasSize(fitting + 1);
  }

  @Test
  void whileItRecordsItMakesRoomInTheSocketAndStillComesToAnEnd() throws IOException {
    for (int count = 0; count < 100; count++) {
      gather(OPEN);
    }
    meanwhile = () -> socket.add(OPEN);
    backlog.recordAll();
    assertThat(recorded).hasSizeBetween(125, 135);
    assertThat(socket).hasSize(100);
  }

  @Test
  void largePacketsBehindSmallOnesStayInTheSocket() throws IOException {
    for (int count = 0; count < 400; count++) {
      gather(OPEN);
    }
    // An open with a field that nobody reads, of 2 to the 17th bytes.
    byte[] large =
        ByteBuffer.allocate(OPEN.length + 4 + (1 << 17))
            .put(OPEN)
            .put(new byte[] {122, -128, -128, 8})
            .array();
    socket.addAll(Collections.nCopies(100, large));
    backlog.recordAll();
    assertThat(socket).hasSizeBetween(85, 95);
  }

  @Test
  void aPacketThatIsTooLargeIsCountedInItsPlace() throws IOException {
    socket.addAll(List.of(OPEN, new byte[300_000]));
    backlog.gather();
    assertThat(recorded).containsExactly(Type.FILE_OPENED, Type.EVENTS_DROPPED);
  }
}
