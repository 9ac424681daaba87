package dev.cordon.sandbox.wasm;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import dev.cordon.sandbox.Capabilities.Isolation;
import dev.cordon.sandbox.Ceiling;
import dev.cordon.sandbox.Mount;
import dev.cordon.sandbox.SandboxException;
import dev.cordon.sandbox.SandboxSpec;
import dev.cordon.sandbox.core.Backend;
import dev.cordon.sandbox.core.PolicyFile;
import dev.cordon.sandbox.core.Pool;
import dev.cordon.sandbox.core.Sandboxes;
import dev.cordon.sandbox.store.Stores;
import dev.cordon.sandbox.tools.Conversation;
import dev.cordon.sandbox.tools.SandboxTools;
import dev.cordon.sandbox.tools.ToolDefinition;
import dev.cordon.sandbox.tools.Toolset;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.EnumSet;
import java.util.Map;
import javax.crypto.spec.SecretKeySpec;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** What the backend claims and refuses, its pool, and the tools on it. */
class WasmTest {
  @Test
  void itIsNeverChosenUnasked() {
    assertThatThrownBy(Backend::local).hasMessageContaining("used only if you name it");
  }

  @Test
  void itMeetsNoDemandForAKernel() {
    for (Isolation kernel : EnumSet.complementOf(EnumSet.of(Isolation.WEBASSEMBLY))) {
      try (Sandboxes plain = Sandboxes.builder(Wasm.embedded()).build();
          Sandboxes capped =
              Sandboxes.builder(Wasm.embedded())
                  .ceiling(Ceiling.builder().isolation(kernel).build())
                  .build()) {
        assertThatThrownBy(() -> plain.open(Guests.spec().isolation(kernel).build()))
            .hasMessageContaining("weaker than " + kernel);
        assertThatThrownBy(() -> capped.open(Guests.spec().build()))
            .hasMessageContaining(kernel.name());
      }
    }
    assertThat(Isolation.values())
        .filteredOn(each -> !each.isAtLeast(Isolation.WEBASSEMBLY))
        .containsExactly(Isolation.SHARED_KERNEL);
  }

  @Test
  void aPolicyFileCanAcceptIt(@TempDir Path folder) throws IOException {
    Path file = Files.writeString(folder.resolve("p.yaml"), "version: 1\nisolation: webassembly\n");
    assertThat(PolicyFile.read(file).agent("test").build().isolation())
        .contains(Isolation.WEBASSEMBLY);
  }

  @Test
  void aSpecThatItCannotMeetIsRefusedByName(@TempDir Path folder) {
    try (Sandboxes sandboxes =
        Sandboxes.builder(Wasm.embedded())
            .store(Stores.folder(folder.resolve("store"), new SecretKeySpec(new byte[32], "AES")))
            .build()) {
      Map.of(
              "an image", Guests.spec().image("images.test/python:1"),
              "root", Guests.spec().root(),
              "mount",
                  Guests.spec().mount(Mount.readOnly(Path.of("src").toAbsolutePath(), "/data")),
              "lasting workspace", Guests.spec().workspace("chat"))
          .forEach(
              (name, spec) ->
                  assertThatThrownBy(() -> sandboxes.open(spec.build()))
                      .isInstanceOfSatisfying(
                          SandboxException.class,
                          e -> assertThat(e.code()).isEqualTo(SandboxException.Code.UNSUPPORTED))
                      .hasMessageContaining(name));
    }
  }

  @Test
  void aBadModuleIsRefusedWhereItIsGiven() {
    byte[] empty = {0, 'a', 's', 'm', 1, 0, 0, 0};
    assertThatThrownBy(() -> Wasm.builder().module("tool", "(module)".getBytes(UTF_8)))
        .hasMessageContaining("not a core WebAssembly binary");
    assertThatThrownBy(() -> Wasm.builder().module("a/b", empty)).hasMessageContaining("name");
    assertThatThrownBy(() -> Wasm.builder().module("js", empty)).hasMessageContaining("already");
    assertThatThrownBy(() -> Wasm.builder().module("tool", empty).module("tool", empty))
        .hasMessageContaining("already");
  }

  @Test
  void theDesktopToolsAreRefusedWhenTheyAreBuilt() {
    try (Sandboxes sandboxes = Sandboxes.builder(Wasm.embedded()).build()) {
      SandboxTools.Builder tools =
          SandboxTools.builder(sandboxes, Guests.spec().build())
              .toolsets(Toolset.CODING, Toolset.DESKTOP);
      assertThatThrownBy(tools::build)
          .hasFieldOrPropertyWithValue("code", SandboxException.Code.UNSUPPORTED)
          .hasMessageContaining("cannot have a desktop");
    }
  }

  @Test
  void theToolsOfferOnlyWhatWorksAndAPooledSandboxServesThem() {
    SandboxSpec spec = Guests.spec().isolation(Isolation.WEBASSEMBLY).env("LATE", "bound").build();
    Conversation chat = Conversation.of("chat");
    try (Sandboxes sandboxes =
            Sandboxes.builder(Wasm.embedded()).pool(Pool.builder(1).build()).build();
        SandboxTools tools =
            SandboxTools.builder(sandboxes, spec).toolset(Toolset.CODING).build()) {
      assertThat(tools.definitions())
          .extracting(ToolDefinition::name)
          .contains("edit_file")
          .noneMatch(name -> name.matches(".*(command|process).*"));
      assertThat(tools.definitions().get(0).description())
          .contains("no shell", "no pip")
          .doesNotContain("Linux");
      assertThat(tools.definitions().get(0).toString()).doesNotContain("bash");

      await().atMost(Duration.ofMinutes(1)).until(() -> sandboxes.pooled() == 1);
      assertThat(
              tools
                  .call(
                      chat,
                      "run_code",
                      Map.of("language", "javascript", "code", "[process.env.LATE, typeof round]"))
                  .text())
          .contains("[ 'bound', 'undefined' ]");
      tools.call(chat, "write_file", Map.of("path", "src/a.txt", "content", "one\ntwo\n"));
      tools.call(
          chat, "edit_file", Map.of("path", "src/a.txt", "old_text", "two", "new_text", "three"));
      assertThat(tools.call(chat, "search_files", Map.of("pattern", "thr+ee")).text())
          .contains("a.txt", "2", "three");
      assertThat(tools.call(chat, "search_files", Map.of("pattern", "(")).text())
          .contains("not valid");
      assertThat(tools.call(chat, "find_files", Map.of("glob", "**/*.txt")).text())
          .contains("src/a.txt");
    }
  }
}
