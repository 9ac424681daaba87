package dev.cordon.sandbox.gvisor;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assertions.assertThrows;

import dev.cordon.sandbox.SandboxException;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.function.Executable;
import org.junit.jupiter.api.io.TempDir;

/** A cache of one test's own, and ways to look into it. */
abstract class CacheFixture {
  @TempDir Path folder;

  Path cache() {
    return folder.resolve("cache");
  }

  Gvisor.Builder gvisor() {
    return Gvisor.builder().imageCache(cache());
  }

  Images images() {
    return gvisor().build().images();
  }

  Path rootOf(CachedImage image) {
    return cache().resolve("v1/images/" + image.id().substring("sha256:".length()) + "/rootfs");
  }

  static String refusal(SandboxException.Code code, Executable call) {
    SandboxException refusal = assertThrows(SandboxException.class, call);
    assertThat(refusal.code()).as(refusal.getMessage()).isEqualTo(code);
    return refusal.getMessage();
  }

  /** Asserts that a pull fails and leaves the cache empty, and returns the message. */
  String refusalOf(String reference) throws IOException {
    String message =
        refusal(SandboxException.Code.IMAGE_UNAVAILABLE, () -> images().pull(reference));
    assertCacheIsClean();
    return message;
  }

  void assertCacheIsClean() throws IOException {
    assertThat(tree(cache().resolve("v1")))
        .containsExactly("claims", "gate", "images", "names", "work");
  }

  static List<String> tree(Path top) throws IOException {
    try (Stream<Path> all = Files.walk(top)) {
      return all.skip(1).map(path -> top.relativize(path).toString()).sorted().toList();
    }
  }
}
