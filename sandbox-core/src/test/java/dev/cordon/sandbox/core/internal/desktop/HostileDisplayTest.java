package dev.cordon.sandbox.core.internal.desktop;

import static dev.cordon.sandbox.Desktop.Point.at;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.cordon.sandbox.Desktop;
import dev.cordon.sandbox.core.internal.HeapBudget;
import dev.cordon.sandbox.core.internal.engine.Lifecycle;
import dev.cordon.sandbox.core.internal.engine.Platform;
import java.awt.image.BufferedImage;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.Random;
import javax.imageio.ImageIO;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class HostileDisplayTest {
  private final HeapBudget heap = new HeapBudget(1 << 20);
  private byte[] answer = "640 480\n".getBytes(UTF_8);
  private final Desktops desktops =
      new Desktops(
          (request, out) -> {
            try {
              for (int at = 0; at < answer.length; at += 7) {
                out.write(answer, at, Math.min(7, answer.length - at));
              }
            } catch (IOException e) {
              throw new UncheckedIOException(e);
            }
          },
          new Lifecycle(Platform.SYSTEM),
          (type, details) -> {},
          heap,
          port -> {
            throw new AssertionError();
          });
  private final Desktop desktop = desktops.open();

  private byte[] twoByTwo() {
    return desktop.screenshot(at(0, 0), at(9, 9), 2, 2);
  }

  @Test
  void whateverTheSandboxSendsIsOnlyPixels() throws IOException {
    answer = "IENDzTXtIHDR".getBytes(UTF_8);

    BufferedImage image = ImageIO.read(new ByteArrayInputStream(twoByTwo()));

    assertThat(image.getRGB(0, 0, 2, 2, null, 0, 2))
        .containsExactly(0xff49454e, 0xff447a54, 0xff587449, 0xff484452);
  }

  @Test
  void aScreenshotHasExactlyItsPixelsAndFitsTheHeapBudget() {
    answer = new byte[11];
    assertThatThrownBy(this::twoByTwo).hasMessageContaining("makes no sense");
    answer = new byte[13];
    assertThatThrownBy(this::twoByTwo).hasMessageContaining("more pixels");
    answer = new byte[640 * 480 * 3];
    assertThat(desktop.screenshot()).isNotEmpty();
    new Random(1).nextBytes(answer);
    assertThatThrownBy(desktop::screenshot).hasMessageContaining("heap budget");
    assertThat(heap.held()).isZero();
  }

  @ParameterizedTest
  @ValueSource(strings = {"", "99999 99999", "-1 5", "640", "300 300 300", "99999999999 300"})
  void aSizeOrAPlaceThatCannotBeIsRefused(String said) {
    answer = said.getBytes(UTF_8);

    assertThatThrownBy(desktops::open).hasMessageContaining("makes no sense");
    assertThatThrownBy(desktop::pointer).hasMessageContaining("makes no sense");
  }
}
