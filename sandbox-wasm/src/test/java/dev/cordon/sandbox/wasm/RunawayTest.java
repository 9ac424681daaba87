package dev.cordon.sandbox.wasm;

import static dev.cordon.sandbox.wasm.Guests.js;
import static dev.cordon.sandbox.wasm.Guests.value;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import dev.cordon.sandbox.CodeResult;
import dev.cordon.sandbox.Command;
import dev.cordon.sandbox.ExecResult;
import dev.cordon.sandbox.Limit;
import dev.cordon.sandbox.Limits;
import dev.cordon.sandbox.SandboxProcess;
import dev.cordon.sandbox.SandboxSession;
import dev.cordon.sandbox.Snippet;
import dev.cordon.sandbox.core.Sandboxes;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Each runaway ends only its own call or session. The POM gives this JVM a heap of 256 MiB. */
class RunawayTest {
  private static final long MIB = 1 << 20;
  private static final Duration SHORT = Duration.ofMillis(300);
  private static final Limits.Builder SMALL =
      Limits.builder().memory(64 * MIB).disk(2 * MIB).processes(4);

  private static Sandboxes sandboxes;
  private static SandboxSession session;

  @BeforeAll
  static void open() {
    assertThat(Runtime.getRuntime().maxMemory()).isLessThanOrEqualTo(256 * MIB);
    sandboxes =
        Sandboxes.builder(
                Guests.with(
                    "loop", "recurse", "memory", "tables", "large", "flood", "buffer", "array",
                    "tail"))
            .build();
    session = sandboxes.open(Guests.spec().limits(SMALL.build()).build());
    value(bystander("const kept = 'kept'"));
  }

  private static CodeResult bystander(String code) {
    return session.runCode(
        Snippet.of(Snippet.Language.JAVASCRIPT, code).context("bystander").build());
  }

  @AfterEach
  void anotherInterpreterOfTheSessionHasKeptItsState() {
    assertThat(value(bystander("kept"))).isEqualTo("'kept'");
  }

  @AfterAll
  static void close() {
    sandboxes.close();
  }

  private static ExecResult run(String module) {
    return session.exec(Command.argv(module).build());
  }

  @Test
  void anEndlessModuleTimesOut() {
    assertThat(session.exec(Command.argv("loop").timeout(SHORT).build()).ending())
        .isEqualTo(ExecResult.Ending.TIMED_OUT);
  }

  @Test
  void aModuleThatCouldNotBeInterruptedIsNotRun() {
    ExecResult result = run("tail");
    assertThat(result.succeeded()).isFalse();
    assertThat(result.stderr()).contains("It has tail calls");
  }

  @Test
  void endlessCodeTimesOutAndTheNextCallGetsANewInterpreter() {
    for (Snippet.Builder endless :
        List.of(
            Snippet.of(Snippet.Language.JAVASCRIPT, "for (;;) try { for (;;); } catch {}"),
            Snippet.of(
                Snippet.Language.JAVASCRIPT, "await new Promise(done => setTimeout(done, 1e6))"),
            Snippet.python("while True: pass"))) {
      CodeResult result = session.runCode(endless.timeout(SHORT).build());
      assertThat(result.ending()).isEqualTo(CodeResult.Ending.TIMED_OUT);
      assertThat(result.stateLost()).isTrue();
    }
    assertThat(value(js(session, "1 + 1"))).isEqualTo("2");
  }

  @Test
  void deepRecursionEndsItsCall() {
    assertThat(run("recurse").stderr()).contains("recursion is too deep");
    CodeResult deep = js(session, "(function again() { return again() + 1 })()");
    assertThat(deep.ending()).isEqualTo(CodeResult.Ending.INTERPRETER_DIED);
    assertThat(deep.stderr()).contains("recursion is too deep");
    assertThat(value(js(session, "(function down(n) { return n && down(n - 1) + 1 })(1000)")))
        .isEqualTo("1000");
  }

  @ParameterizedTest
  @ValueSource(strings = {"memory", "tables", "large", "tables"})
  void aModuleThatGrowsIsHeldToTheMemoryLimit(String module) {
    assertThat(run(module).endedBy()).contains(Limit.MEMORY);
    assertThat(session.usage().memory().orElseThrow()).isLessThan(50 * MIB);
  }

  @Test
  void codeThatGrowsIsHeldToTheMemoryLimit() {
    assertThat(value(session.runCode("len(bytes(8 << 20))"))).isEqualTo("8388608");
    assertThat(session.runCode("held = []\nwhile True: held.append(bytearray(4 << 20))").endedBy())
        .contains(Limit.MEMORY);
    session.closeContext("default");
    assertThat(
            js(session, "const held = []; for (;;) held.push(new Uint8Array(4 << 20))").endedBy())
        .contains(Limit.MEMORY);
    session.closeContext("default");
  }

  @Test
  void outputIsCut() {
    ExecResult flood = run("flood");
    assertThat(flood.succeeded()).isTrue();
    assertThat(flood.limitsHit()).contains(Limit.OUTPUT);
    assertThat(flood.stdout().length()).isLessThan(2 << 20);
    CodeResult printed =
        js(
            session,
            "const line = new Uint8Array(1 << 20).fill(120); for (let i = 0; i < 20; i++)"
                + " process.stdout.write(line)");
    assertThat(printed.limitsHit()).contains(Limit.OUTPUT);
  }

  @Test
  void filesAreHeldToTheDiskLimitByBytesAndByNumber() {
    String fs = "const fs = require('fs'); fs.mkdirSync('/tmp/fill'); ";
    assertThat(
            js(session, fs + "for (;;) fs.appendFileSync('/tmp/fill/a', new Uint8Array(1 << 18))")
                .endedBy())
        .contains(Limit.DISK);
    assertThatThrownBy(() -> session.files().write("/tmp/fill/b", new byte[1 << 20]))
        .hasMessageContaining("disk: 2MiB");
    session.files().delete("/tmp/fill");
    assertThat(
            js(session, fs + "for (let i = 0; ; i++) fs.writeFileSync('/tmp/fill/' + i, '')")
                .endedBy())
        .contains(Limit.DISK);
    session.files().delete("/tmp/fill");
    assertThat(
            session.runCode("with open('/tmp/sparse', 'wb') as f: f.truncate(1 << 40)").endedBy())
        .contains(Limit.DISK);
    session.files().write("/tmp/sparse", new byte[1 << 20]);
    session.files().delete("/tmp/sparse");
  }

  @Test
  void aBufferOutsideTheModulesMemoryIsAnError() {
    assertThat(run("buffer").exitCode()).as("EFAULT").isEqualTo(21);
  }

  @Test
  void noLengthOrOffsetGetsPastTheLimits() {
    String code =
        """
        import errno, os
        def failure(action, *given):
            try:
                action(*given)
            except OSError as error:
                return errno.errorcode[error.errno]
        fd = os.open('/tmp/far', os.O_RDWR | os.O_CREAT)
        far = (1 << 43) - 8192
        seen = [failure(os.ftruncate, fd, far), failure(os.pwrite, fd, b'x', far)]
        seen += [failure(os.lseek, fd, far, 0), failure(os.pwrite, fd, b'x', 9)]
        seen += [failure(os.lseek, fd, 1 << 41, 1) for _ in range(3)] + [os.lseek(fd, 0, 1) >> 41]
        os.close(fd)
        seen += [failure(call, 'a/' * 5000) for call in (os.stat, os.unlink, os.rmdir, os.readlink)]
        seen += [failure(os.mkdir, '/tmp/' + 'n' * size) for size in (255, 256)]
        print(*seen)
        """;
    ExecResult result = session.exec(Command.argv("python3", "-c", code).build());
    assertThat(result.stdout())
        .as(result.stderr() + result.explanation())
        .isEqualToIgnoringWhitespace(
            """
            ENOSPC ENOSPC EINVAL None
            None None EINVAL 2
            ENAMETOOLONG ENAMETOOLONG ENAMETOOLONG ENAMETOOLONG
            None ENAMETOOLONG
            """);
    assertThat(Guests.complaint(js(session, "require('fs').writeFileSync('n'.repeat(256), '')")))
        .contains("name too long");
  }

  @Test
  void whatExhaustsTheRuntimeItselfEndsOnlyThatSession() {
    try (SandboxSession other = sandboxes.open(Guests.spec().limits(SMALL.build()).build())) {
      assertThat(other.exec(Command.argv("array").build()).ending())
          .isEqualTo(ExecResult.Ending.SESSION_ENDED);
      other.close();
      assertThat(other.teardown().orElseThrow().limit()).contains(Limit.MEMORY);
    }
  }

  @Test
  void programsAreHeldToTheirNumberAndTheirShareOfTheCpu() {
    try (SandboxSession other =
        sandboxes.open(
            Guests.spec().limits(Limits.builder().cpus(0.1).processes(1).build()).build())) {
      try (SandboxProcess first = other.start(Command.argv("loop").build())) {
        assertThatThrownBy(() -> other.start(Command.argv("loop").build()))
            .hasMessageContaining("limit on processes");
        first.signal(SandboxProcess.Signal.TERM);
        assertThat(first.waitFor().exitCode()).isEqualTo(143);
      }
      await()
          .atMost(Duration.ofMinutes(1))
          .until(
              () ->
                  other
                      .exec(Command.argv("loop").timeout(Duration.ofSeconds(2)).build())
                      .limitsHit()
                      .contains(Limit.CPU));
    }
  }
}
