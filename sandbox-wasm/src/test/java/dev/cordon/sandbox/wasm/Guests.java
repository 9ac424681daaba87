package dev.cordon.sandbox.wasm;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.dylibso.chicory.wabt.Wat2Wasm;
import dev.cordon.sandbox.CodeResult;
import dev.cordon.sandbox.SandboxSession;
import dev.cordon.sandbox.SandboxSpec;
import dev.cordon.sandbox.Snippet;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;

/** What the tests run. */
final class Guests {
  private Guests() {}

  /** Returns the backend with these modules, each built from its text. */
  static Wasm with(String... names) {
    Wasm.Builder wasm = Wasm.builder();
    for (String name : names) {
      try (InputStream text = Guests.class.getResourceAsStream(name + ".wat")) {
        wasm.module(name, Wat2Wasm.parse(new String(text.readAllBytes(), UTF_8)));
      } catch (IOException e) {
        throw new UncheckedIOException(e);
      }
    }
    return wasm.build();
  }

  static SandboxSpec.Builder spec() {
    return SandboxSpec.builder().agent("test");
  }

  static CodeResult js(SandboxSession session, String code) {
    return session.runCode(Snippet.of(Snippet.Language.JAVASCRIPT, code).build());
  }

  /** Returns the value of a cell that has to succeed. */
  static String value(CodeResult result) {
    assertThat(result.succeeded())
        .as(
            "%s %s %s",
            result.explanation(), result.error().map(error -> error.traceback()), result.stderr())
        .isTrue();
    return result.text();
  }

  static String complaint(CodeResult result) {
    return result.error().orElseThrow().message();
  }
}
