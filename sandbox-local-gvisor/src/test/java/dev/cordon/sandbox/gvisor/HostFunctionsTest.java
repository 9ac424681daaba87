package dev.cordon.sandbox.gvisor;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.cordon.sandbox.AuditEvent;
import dev.cordon.sandbox.CodeResult;
import dev.cordon.sandbox.Command;
import dev.cordon.sandbox.ExecResult;
import dev.cordon.sandbox.HostFunction;
import dev.cordon.sandbox.Limits;
import dev.cordon.sandbox.SandboxProcess;
import dev.cordon.sandbox.SandboxSession;
import dev.cordon.sandbox.SandboxSpec;
import dev.cordon.sandbox.Snapshot;
import dev.cordon.sandbox.Snippet;
import dev.cordon.sandbox.core.Pool;
import dev.cordon.sandbox.core.Sandboxes;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import javax.crypto.spec.SecretKeySpec;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.api.io.TempDir;

/** The libraries by which real programs call host functions. The testkit's tests have the rules. */
@ExtendWith(NeedsGvisor.class)
@Tag("gvisor")
class HostFunctionsTest {
  private static final Semaphore BEGUN = new Semaphore(0);
  private static final Semaphore INTERRUPTED = new Semaphore(0);
  private static final Queue<AuditEvent> EVENTS = new ConcurrentLinkedQueue<>();
  private static final HostFunction FIND =
      HostFunction.of(
          "find_order",
          "Looks an order up",
          """
          {"type": "object", "required": ["id"], "properties": {
            "note": {"type": "string"},
            "id": {"type": "integer", "minimum": 0, "description": "The order's number"}}}
          """,
          HostFunction.Call::arguments);
  private static final SandboxSpec SPEC =
      Site.SPEC.toBuilder()
          .env("PYTHONPATH", "/workspace/src")
          .limits(Limits.builder().commandTimeout(Duration.ofMinutes(3)).build())
          .function(FIND)
          .function(HostFunction.of("list", "", "{}", HostFunction.Call::arguments))
          .function(
              HostFunction.of(
                  "delete", "", "{}", call -> call.session().exec("cordon list").stdout()))
          .function(
              HostFunction.of(
                  "slow",
                  "",
                  "{}",
                  call -> {
                    try {
                      BEGUN.release();
                      new CountDownLatch(1).await();
                      return "null";
                    } finally {
                      INTERRUPTED.release();
                    }
                  }))
          .build();

  private static Site site;
  private static Sandboxes sandboxes;
  private static SandboxSession session;

  @BeforeAll
  static void open() {
    site = new Site();
    sandboxes = site.sandboxes().audit(EVENTS::add).build();
    session = sandboxes.open(SPEC);
  }

  @AfterAll
  static void close() throws IOException {
    sandboxes.close();
    site.close();
  }

  private static String output(SandboxSession session, String line) {
    ExecResult result = session.exec(line);
    assertThat(result.succeeded()).as(result + result.stderr()).isTrue();
    return result.stdout();
  }

  private static String printed(SandboxSession session, Snippet.Builder code) {
    CodeResult result = session.runCode(code.build());
    assertThat(result.succeeded()).as(result + " " + result.error()).isTrue();
    return result.stdout();
  }

  private static void take(Semaphore sign) throws InterruptedException {
    assertThat(sign.tryAcquire(2, TimeUnit.MINUTES)).isTrue();
  }

  @Test
  void pythonHasRealFunctionsWithDocstringsAndErrors() {
    String code =
        """
        import datetime, inspect, cordon
        from cordon import find_order, HostFunctionError
        print(find_order(7), find_order(7, "é\\n"), find_order(note=None, id=7), find_order({"id": 7}))
        print(cordon.list(**{"from": datetime.date(2026, 1, 2)}, few={1}), cordon.delete())
        print(inspect.signature(find_order), find_order.__doc__)
        print(len(find_order(1, "x" * 1_000_000)["note"]))
        for bad in [{}, dict(id=1, nite=""), dict(id=-1), dict(id=1, note="x" * 3_000_000)]:
            try:
                find_order(**bad)
            except (TypeError, HostFunctionError) as error:
                print(getattr(error, "kind", "type"), str(error)[:56])
        print(find_order(8))
        """;
    assertThat(printed(session, Snippet.python(code)))
        .isEqualTo(
            """
            {'id': 7} {'id': 7, 'note': 'é\\n'} {'id': 7} {'id': 7}
            {'from': '2026-01-02', 'few': [1]} {}
            (id, note=...) find_order(id: int, note: str = ...)
                Looks an order up
                id: The order's number (minimum 0)
            1000000
            type find_order() missing 1 required positional argument: 'id
            type find_order() got an unexpected keyword argument 'nite'
            invalid find_order: The arguments do not fit the schema. At /id:
            limit find_order: The arguments are larger than the sandbox's\s
            {'id': 8}
            """);
  }

  @Test
  void threadsForksAndCoroutinesOfAVirtualEnvironmentGetTheirOwnResults() {
    session.files().write("src/own.py", "");
    session
        .files()
        .write(
            "many.py",
            """
            import asyncio, concurrent.futures, multiprocessing, own
            from cordon import find_order
            async def gathered():
                return await asyncio.gather(*map(find_order.aio, range(200)))
            wanted = [{"id": n} for n in range(200)]
            print(list(concurrent.futures.ThreadPoolExecutor(24).map(find_order, range(200))) == wanted)
            print(multiprocessing.get_context("fork").Pool(3).map(find_order, range(200)) == wanted)
            print(asyncio.run(gathered()) == wanted)
            """);
    assertThat(output(session, "python3 -m venv --without-pip v && v/bin/python many.py"))
        .isEqualTo("True\n".repeat(3));
  }

  @Test
  void javaScriptHasThemInCellsScriptsAndModules() {
    String calls =
        """
        Promise.all([...Array(200).keys()].map(id => find_order(id))).then(async all => console.log(
          all.every((order, at) => order.id === at), await find_order({id: 7, note: "é"}),
          await find_order("7").catch(error => error.name + " " + error.kind)));
        """;
    String expected = "true { id: 7, note: 'é' } HostFunctionError invalid\n";
    String required = "const { find_order } = require('cordon');\n" + calls;
    String imported = "import { find_order, delete as remove } from 'cordon';\n" + calls;
    session.files().write("a.cjs", required);
    session.files().write("/tmp/a.mjs", imported);

    assertThat(printed(session, Snippet.of(Snippet.Language.JAVASCRIPT, required)))
        .isEqualTo(expected);
    assertThat(printed(session, Snippet.of(Snippet.Language.JAVASCRIPT, imported)))
        .isEqualTo(expected);
    assertThat(output(session, "node a.cjs && node /tmp/a.mjs 2>&1"))
        .isEqualTo(expected + expected);
  }

  @Test
  void aShellHasThemAsACommand() {
    assertThat(
            output(
                session,
                "for n in 1 2 3 4 5 6; do cordon find_order \"{\\\"id\\\": $n}\" >$n.json & done;"
                    + " wait; cat [1-6].json | tr -dc 0-9"))
        .isEqualTo("123456");
    assertThat(output(session, "printf '{\\r\\n\"id\": 7}' | cordon find_order -"))
        .isEqualTo("{\"id\":7}\n");
    assertThat(output(session, "cordon --help"))
        .contains("find_order(id: int, note: str = ...)")
        .isEqualTo(output(session, "cordon find_order --help"));
    ExecResult refused = session.exec("cordon find_order");
    assertThat(refused.exitCode()).isEqualTo(1);
    assertThat(refused.stderr()).startsWith("find_order: The arguments do not fit").contains("id");
    assertThat(EVENTS)
        .as("what the supervisor opens is not the workload's doing")
        .noneMatch(
            event ->
                event.type() == AuditEvent.Type.FILE_OPENED
                    && "0".equals(event.details().get("uid")));
  }

  @Test
  void aHandlerIsInterruptedWithItsCellWhoseInterpreterLivesOn() throws InterruptedException {
    String python = "import cordon, asyncio, concurrent.futures as f; kept = 1\n";
    for (Snippet.Builder cell :
        List.of(
            Snippet.python(python + "cordon.slow()"),
            Snippet.python(python + "f.ThreadPoolExecutor(1).submit(cordon.slow).result()"),
            Snippet.of(
                Snippet.Language.JAVASCRIPT, "var kept = 1; await require('cordon').slow()"))) {
      CompletableFuture<CodeResult> running = session.runCodeAsync(cell.build());
      take(BEGUN);
      running.cancel(true);
      take(INTERRUPTED);
    }
    assertThat(session.runCode("kept + cordon.find_order(1)['id']").text()).isEqualTo("2");
    assertThat(
            session
                .runCode(
                    Snippet.of(
                            Snippet.Language.JAVASCRIPT,
                            "kept + (await require('cordon').find_order(1)).id")
                        .build())
                .text())
        .isEqualTo("2");
  }

  @Test
  void aHandlerIsInterruptedWithItsCommand() throws InterruptedException {
    for (String line : List.of("cordon slow", "python3 -c 'import cordon; cordon.slow()'")) {
      try (SandboxProcess process = session.start(Command.shell(line).build())) {
        take(BEGUN);
      }
      take(INTERRUPTED);
    }
  }

  @Test
  void callsThatAreLeftUnfinishedSaveUpNothingAgainstTheRate() {
    String code =
        """
        import socket, time
        lines = [socket.socket(socket.AF_UNIX) for _ in range(15)]
        for line in lines:
            line.connect("/run/cordon/functions/socket")
            line.sendall(b"list\\0{}")
        time.sleep(1)
        began = time.monotonic()
        for line in lines:
            line.sendall(b"\\0")
        print({line.recv(2) for line in lines}, time.monotonic() - began > 0.45)
        """;
    Limits slow = Limits.builder().functionRate(10).build();
    try (SandboxSession limited = sandboxes.open(SPEC.toBuilder().limits(slow).build())) {
      assertThat(printed(limited, Snippet.python(code))).isEqualTo("{b'ok'} True\n");
    }
  }

  @Test
  void rootCanCallThemButNotChangeWhatTheSupervisorOpens() throws InterruptedException {
    try (SandboxSession root = sandboxes.open(SPEC.toBuilder().root().build())) {
      assertThat(output(root, "cordon list; python3 -c 'import cordon; print(cordon.list())'"))
          .isEqualTo("{}\n{}\n");
      assertThat(output(root, "cordon find_order 2>&1; echo $?"))
          .startsWith("find_order: The arguments do not fit")
          .endsWith("\n1\n");
      assertThat(
              root.exec(
                      "cd /run/cordon/functions; ln -s /etc/passwd shell/9.in || chmod 777 shell ||"
                          + " rm door")
                  .succeeded())
          .isFalse();
      root.start(Command.shell("cordon slow").build());
      take(BEGUN);
    }
    take(INTERRUPTED);
  }

  @Test
  void anInterpreterFromAPoolOrASnapshotHasItsOwnSessionsFunctions(@TempDir Path folder) {
    Snapshot saved = Snapshot.at(folder.resolve("saved"), new SecretKeySpec(new byte[32], "AES"));
    SandboxSpec first = Site.SPEC.toBuilder().function(FIND).build();
    try (Sandboxes pooled =
        site.sandboxes().pool(Pool.builder(1).like(Site.SPEC).preload("json").build()).build()) {
      await().atMost(Duration.ofMinutes(2)).until(() -> pooled.pooled() == 1);
      SandboxSession original = pooled.open(first);
      assertThat(
              original.runCode("b'PYTHONPATH' in open('/proc/self/environ', 'rb').read()").text())
          .isEqualTo("False");
      assertThat(original.runCode("from cordon import find_order; find_order(1)").text())
          .isEqualTo("{'id': 1}");
      // The first copy must find its functions although the code has taken their folder away.
      original.runCode("import sys; sys.path.remove('/run/cordon/functions')");
      original.save(saved);
      assertThat(original.runCode("find_order(2)").text()).isEqualTo("{'id': 2}");
      assertThat(original.runCode("'/run/cordon/functions' in sys.path").text()).isEqualTo("True");
    }
    try (SandboxSession copy =
        sandboxes.open(
            Site.SPEC.toBuilder()
                .from(saved)
                .function(HostFunction.of("find_order", "", "{}", call -> "\"the copy's\""))
                .function(HostFunction.of("more", "", "{}", call -> "3"))
                .build())) {
      assertThat(copy.runCode("from cordon import more; find_order(1), more()").text())
          .isEqualTo("(\"the copy's\", 3)");
    }
    try (SandboxSession copy = sandboxes.open(Site.SPEC.toBuilder().from(saved).build())) {
      assertThat(copy.runCode("find_order(1)").error().orElseThrow().name())
          .isEqualTo("HostFunctionError");
      assertThat(copy.runCode("import os; 'NODE_OPTIONS' in os.environ").text()).isEqualTo("False");
      assertThat(copy.exec("ls /run/cordon/functions || env | grep functions").succeeded())
          .isFalse();
    }
  }
}
