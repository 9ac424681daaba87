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
import java.util.HexFormat;
import java.util.Map;

/** What the tests run. */
final class Guests {
  private static final String START = "03020100" + "070a01065f73746172740000";

  // What the assembler does not know, less the header.
  private static final Map<String, String> BINARIES =
      Map.of(
          // (drop (array.new_default $longs (i32.const 0x10000000)))
          "array", "0107026000005e7e01" + START + "0a0e010c00418080808001fb07011a0b",
          // (return_call $start)
          "tail", "010401600000" + START + "0a0601040012000b");

  private Guests() {}

  /** Returns the backend with these modules, each built from its text. */
  static Wasm with(String... names) {
    Wasm.Builder wasm = Wasm.builder();
    for (String name : names) {
      if (BINARIES.containsKey(name)) {
        wasm.module(name, HexFormat.of().parseHex("0061736d01000000" + BINARIES.get(name)));
        continue;
      }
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
