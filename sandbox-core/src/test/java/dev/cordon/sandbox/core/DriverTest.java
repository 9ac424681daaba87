package dev.cordon.sandbox.core;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.cordon.sandbox.Capabilities;
import dev.cordon.sandbox.Mount;
import dev.cordon.sandbox.SandboxException;
import dev.cordon.sandbox.SandboxSpec;
import dev.cordon.sandbox.Secret;
import dev.cordon.sandbox.core.internal.OwnFiles;
import dev.cordon.sandbox.core.spi.Boot;
import dev.cordon.sandbox.core.spi.Driver;
import dev.cordon.sandbox.core.spi.Machine;
import java.io.IOException;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** What the engine does for a driver that has only the public interface. */
class DriverTest {
  @TempDir Path folder;
  private final List<UpstreamProxy> told = new ArrayList<>();
  private final Driver driver =
      new Driver() {
        @Override
        public Capabilities capabilities() {
          return Capabilities.builder(
                  "Test", Capabilities.Isolation.SHARED_KERNEL, Capabilities.Enforcement.REMOTE)
              .features(Capabilities.Feature.MOUNTS)
              .build();
        }

        @Override
        public Machine boot(Boot boot) {
          throw new SandboxException(SandboxException.Code.UNSUPPORTED, "It was asked to boot.");
        }

        @Override
        public void useProxy(UpstreamProxy proxy) {
          told.add(proxy);
        }

        @Override
        public List<Path> ownFolders() {
          return List.of(folder.resolve("cache"));
        }
      };

  private static SandboxSpec mounting(Path source) throws IOException {
    Mount mount = Mount.readOnly(Files.createDirectories(source), "/data");
    return SandboxSpec.builder().agent("test").mount(mount).build();
  }

  @Test
  void aMountThatOverlapsItsFoldersIsRefusedBeforeItBoots() {
    try (Sandboxes sandboxes = Sandboxes.builder(() -> driver).build()) {
      for (Path source : List.of(folder, folder.resolve("cache/image"))) {
        assertThatThrownBy(() -> sandboxes.open(mounting(source)))
            .hasMessageContaining("It overlaps");
      }
      assertThatThrownBy(() -> sandboxes.open(mounting(folder.resolve("beside"))))
          .hasMessageContaining("asked to boot");
    }
  }

  @Test
  void itsFoldersAreGuardedFromSyncsAndDownloadsOnceTheProviderIsBuilt() throws IOException {
    Path real = folder.toRealPath();
    Sandboxes.builder(() -> driver).build().close();
    assertThat(OwnFiles.now().forbids(real.resolve("cache/planted"), false)).isTrue();
    assertThat(OwnFiles.now().forbids(real.resolve("beside"), false)).isFalse();
  }

  @Test
  void itIsToldTheProxyIfThereIsOne() {
    Sandboxes.builder(() -> driver).build().close();
    assertThat(told).isEmpty();

    URI address = URI.create("http://[2001:db8:0:0:0:0:0:1]:3128");
    UpstreamProxy proxy = UpstreamProxy.builder(address).login("u", Secret.of("p")).build();
    Sandboxes.builder(() -> driver).upstreamProxy(proxy).build().close();
    assertThat(told).singleElement().extracting(UpstreamProxy::address).isEqualTo(address);
    assertThat(told.get(0).login().map(Secret::reveal)).contains("u:p");
  }
}
