package dev.cordon.sandbox.wasm;

import static dev.cordon.sandbox.wasm.Guests.complaint;
import static dev.cordon.sandbox.wasm.Guests.value;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.cordon.sandbox.AuditEvent;
import dev.cordon.sandbox.CodeResult;
import dev.cordon.sandbox.Command;
import dev.cordon.sandbox.Credential;
import dev.cordon.sandbox.ExecResult;
import dev.cordon.sandbox.FileInfo;
import dev.cordon.sandbox.HostFunction;
import dev.cordon.sandbox.SandboxSession;
import dev.cordon.sandbox.Secret;
import dev.cordon.sandbox.Snippet;
import dev.cordon.sandbox.conformance.internal.TestAuthority;
import dev.cordon.sandbox.conformance.internal.WebCanary;
import dev.cordon.sandbox.core.Sandboxes;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.SecureRandom;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Python and JavaScript at their work. They share one session, since each start costs seconds. */
class CodeTest {
  private static final String SECRET = "real-secret-0123456789abcdef";
  private static final List<AuditEvent> EVENTS = new CopyOnWriteArrayList<>();

  private static WebCanary api;
  private static Sandboxes sandboxes;
  private static SandboxSession session;
  private static String site;

  @BeforeAll
  static void open() {
    TestAuthority authority = new TestAuthority();
    api = new WebCanary(authority.server("api.example.com"));
    api.on(
        "/v1/echo",
        exchange ->
            WebCanary.reply(
                exchange,
                200,
                exchange.getRequestHeaders().getFirst("Authorization")
                    + "|"
                    + new String(exchange.getRequestBody().readAllBytes(), UTF_8)));
    api.on(
        "/v1/moved",
        exchange -> {
          exchange.getResponseHeaders().add("Location", "/v1/echo");
          WebCanary.reply(exchange, 302, "");
        });
    api.on(
        "/v1/pages",
        exchange -> {
          exchange.getResponseHeaders().add("Location", "?page=2");
          WebCanary.reply(exchange, exchange.getRequestURI().getQuery() == null ? 302 : 200, "");
        });
    api.on("/v1/huge", exchange -> WebCanary.reply(exchange, 200, new byte[17 << 20]));
    String host = "api.example.com:" + api.port();
    site = "https://" + host;
    sandboxes = Sandboxes.builder(Guests.with("tee")).audit(EVENTS::add).build();
    session =
        sandboxes.open(
            Guests.spec()
                .host("api.example.com", "127.0.0.1")
                .host("other.example.com", "127.0.0.1")
                .trust(authority.certificate())
                .env("GIVEN", "yes")
                .credential(
                    Credential.bearer("TOKEN", Secret.of(SECRET)).scope(host + "/v1").build())
                .function(
                    HostFunction.of(
                        "find_order",
                        "Looks an order up",
                        "{\"type\": \"object\", \"properties\": {\"id\": {\"type\": \"integer\"}},"
                            + " \"required\": [\"id\"]}",
                        call -> "{\"asked\": " + call.arguments() + "}"))
                .build());
  }

  @AfterAll
  static void close() {
    sandboxes.close();
    api.close();
    assertThat(session.teardown().orElseThrow().isClean()).isTrue();
  }

  private static CodeResult js(String code) {
    return Guests.js(session, code);
  }

  private static CodeResult python(String code) {
    return session.runCode(code);
  }

  @ParameterizedTest
  @CsvSource(
      delimiterString = " ## ",
      quoteCharacter = '~',
      textBlock =
          """
          const a1 = 1; let a2 = 2; var a3 = 3                 ## a2++; [a1, a2, a3]          ## [ 1, 3, 3 ]
          const { b1, x: [b2] } = await { b1: 1, x: [2] }      ## b1 + b2                     ## 3
          class C { m() { return 4 } }; function c1() { return 5 } ## new C().m() + c1()      ## 9
          const d = 1; function d1() { return d }              ## const d = 'é'; d + d1()     ## 'é1'
          var e = await 1                                      ## var e = e + await 1; e      ## 2
          const f = 1                                          ## function f() { return 2 }; f() ## 2
          let g = 0; setTimeout(() => g++, 5)                  ## g                           ## 1
          import { existsSync as h } from 'node:fs'            ## await 1; h('/tmp') // note  ## true
          const i = 'import("x")'                              ## (await import('fs')).existsSync(i) ## false
          let j = 0                                            ## if (await 0) j = 5; j       ## 0
          """)
  void javaScriptKeepsWhatACellDeclares(String first, String second, String expected) {
    value(js(first));
    assertThat(value(js(second))).isEqualTo(expected);
  }

  @Test
  void aCellThatFailsKeepsWhatCameBeforeTheError() {
    value(js("const later = 'old'"));
    CodeResult failed = js("const early = 1; console.error('oh'); null.x; const later = 'new'");
    assertThat(failed.error().orElseThrow().name()).isEqualTo("TypeError");
    assertThat(failed.stderr()).isEqualTo("oh\n");
    assertThat(value(js("[early, later]"))).isEqualTo("[ 1, 'old' ]");
    assertThat(js("let = = 1").error().orElseThrow().name()).isEqualTo("SyntaxError");
    assertThat(complaint(js("await new Promise(() => {})"))).contains("nothing is left to settle");
  }

  @Test
  void aCellThatEndsWithAPromiseGivesItsOutcome() {
    assertThat(complaint(js("async function main() { throw new Error('lost') }\nmain();")))
        .isEqualTo("lost");
    assertThat(value(js("Promise.resolve(1).then(n => n + 1)"))).isEqualTo("2");
  }

  @Test
  void pythonKeepsStateAndSaysWhereItFailed() {
    assertThat(
            python("import decimal\nprice = decimal.Decimal('1.10')\nprint('é', end='')").stdout())
        .isEqualTo("é");
    assertThat(python("x = 1\nprice / 0").error().orElseThrow().traceback())
        .contains("line 2", "price / 0")
        .doesNotContain("guest");
    assertThat(python("def r(): r()\nr()").error().orElseThrow().name())
        .isEqualTo("RecursionError");
    assertThat(value(python("price * 3 + x"))).isEqualTo("Decimal('4.30')");
  }

  @Test
  void bothCallHostFunctionsUnderTheirSchema() {
    assertThat(value(python("from cordon import find_order\nfind_order(id=7)")))
        .isEqualTo("{'asked': {'id': 7}}");
    assertThat(python("find_order(id='seven')").error().orElseThrow().name())
        .isEqualTo("HostFunctionError");
    assertThat(
            value(
                js(
                    "const { find_order } = require('cordon'); await Promise.all([1, 2].map(id =>"
                        + " find_order({ id })))")))
        .isEqualTo("[ { asked: { id: 1 } }, { asked: { id: 2 } } ]");
    assertThat(value(js("await find_order({}).catch(error => error.kind)"))).isEqualTo("'invalid'");
  }

  @Test
  void fetchIsBrokeredScrubbedAndRecorded() {
    String echo =
        value(
            js(
                "const r = await fetch('%s/v1/echo?by=js é', { method: 'POST', body: 'é', headers: { Authorization: `Bearer ${process.env.TOKEN}` } }); await r.text()"
                    .formatted(site)));
    assertThat(echo).startsWith("'Bearer ").endsWith("|é'").doesNotContain(SECRET);
    assertThat(api.requests())
        .anyMatch(
            request ->
                request.target().endsWith("by=js%20%C3%A9")
                    && ("Bearer " + SECRET).equals(request.header("Authorization")));
    assertThat(EVENTS)
        .anyMatch(
            event ->
                event.type() == AuditEvent.Type.REQUEST
                    && "POST".equals(event.details().get("method")));
    assertThat(
            value(
                js(
                    "const m = await fetch('%s/v1/moved'); [m.status, m.redirected]"
                        .formatted(site))))
        .isEqualTo("[ 200, true ]");
    assertThat(complaint(js("await fetch('%s/v1/huge')".formatted(site))))
        .contains("more than 16 MiB");
  }

  @Test
  void aRedirectToAQueryKeepsThePath() {
    assertThat(value(js("(await fetch('%s/v1/pages')).url".formatted(site))))
        .endsWith("/v1/pages?page=2'");
  }

  @Test
  void noPartOfARequestCanBeginAnother() {
    for (String options :
        List.of(
            "{ headers: { a: 'b\\r\\nc: d' } }",
            "{ headers: { 'a\\r\\nc': 'd' } }",
            "{ method: 'GET /v1/split HTTP/1.1\\r\\na:' }")) {
      assertThat(complaint(js("await fetch('%s/v1/split', %s)".formatted(site, options))))
          .startsWith("fetch failed");
    }
    assertThat(api.requests()).noneMatch(request -> request.target().contains("split"));
  }

  @Test
  void anOptionOfFsIsObeyedOrRefused() {
    String write = "require('fs').writeFileSync('/tmp/log', ";
    value(js(write + "'a'); " + write + "'b', { flag: 'a' })"));
    assertThat(complaint(js(write + "'YQ==', 'base64')"))).contains("no encoding");
    assertThat(complaint(js(write + "'c', { flag: 'wx' })"))).contains("no flag");
    assertThat(complaint(js("require('fs').readFileSync('/tmp/log').toString('base64')")))
        .contains("no encoding");
    assertThat(session.files().read("/tmp/log")).asString(UTF_8).isEqualTo("ab");
  }

  @Test
  void inputThatJavaScriptCannotHoldIsAnErrorAndNotCutShort() {
    Command.Builder read = Command.argv("js", "-e", "require('fs').readFileSync(0)");
    assertThat(session.exec(read.stdin("x".repeat((16 << 20) + 1)).build()).stderr())
        .contains("up to 16 MiB");
  }

  @Test
  void aLargeWriteIsTakenInParts() {
    String code =
        """
        with open('/tmp/parts', 'wb') as file:
            file.write(bytes(40 << 20))
        import os
        size = os.path.getsize('/tmp/parts')
        os.unlink('/tmp/parts')
        size >> 20
        """;
    assertThat(value(python(code))).isEqualTo("40");
  }

  @Test
  void urllibIsBrokeredToo() {
    String echo =
        value(
            python(
                """
                import os, urllib.request
                headers = {"Authorization": "Bearer " + os.environ["TOKEN"]}
                with urllib.request.urlopen(urllib.request.Request("%s/v1/echo?by=py", b"hi", headers), timeout=30) as reply:
                    answer = reply.status, reply.read()
                answer\
                """
                    .formatted(site)));
    assertThat(echo).startsWith("(200, b'Bearer ").endsWith("|hi')").doesNotContain(SECRET);
    assertThat(api.requests())
        .anyMatch(
            request ->
                request.target().endsWith("by=py")
                    && ("Bearer " + SECRET).equals(request.header("Authorization")));
    CodeResult denied = python("urllib.request.urlopen('%s/admin')".formatted(site));
    assertThat(complaint(denied)).contains("403");
    assertThat(denied.denials()).isNotEmpty();
  }

  @Test
  void whatNoRuleAllowsIsDeniedAndNeverArrives() {
    for (String host : List.of("other.example.com", "127.0.0.1")) {
      CodeResult result = js("await fetch('https://%s:%s/v1/denied')".formatted(host, api.port()));
      assertThat(complaint(result)).startsWith("fetch failed");
      assertThat(result.denials()).as(host).isNotEmpty();
    }
    assertThat(complaint(js("await fetch('file:///workspace')")))
        .contains("not an http or https URL");
    assertThat(api.requests()).noneMatch(request -> request.target().contains("denied"));
  }

  @Test
  void allShareTheSessionsFiles(@TempDir Path host) throws IOException {
    session.files().write("in/a.txt", "one");
    CodeResult made =
        js(
            "const fs = require('fs'); fs.writeFileSync('b.txt', fs.readFileSync('in/a.txt',"
                + " 'utf8') + ' two')");
    assertThat(made.files()).extracting(FileInfo::path).containsExactly("/workspace/b.txt");
    value(
        python(
            "import pathlib\n"
                + "pathlib.Path('/workspace/in/c.txt').write_text(open('b.txt').read() + '"
                + " three')"));
    ExecResult tee = session.exec(Command.argv("tee", "d.txt").cwd("in").stdin("four").build());
    assertThat(tee.stdout()).as(tee.stderr() + tee.explanation()).isEqualTo("four");
    assertThat(tee.exitCode()).isEqualTo(7);
    session.files().move("in", "out/moved");
    session.files().download("out/moved", host.resolve("all"));
    assertThat(host.resolve("all/c.txt")).hasContent("one two three");
    assertThat(host.resolve("all/d.txt")).hasContent("four");
    session.files().upload(host.resolve("all"), "again");
    assertThat(session.files().list("again")).hasSize(3);
    session.files().delete("out");
    assertThatThrownBy(() -> session.files().read("out/moved/a.txt"))
        .hasMessageContaining("No such file");
  }

  @Test
  void aLargeFileGoesInAndOutWhole() {
    byte[] content = new byte[5 << 20];
    new SecureRandom().nextBytes(content);
    session.files().write("/tmp/large", content);
    assertThat(session.files().read("/tmp/large")).isEqualTo(content);
  }

  @Test
  void theHostsFilesAndVariablesAreNotThere(@TempDir Path host) throws IOException {
    Path planted = Files.writeString(host.resolve("planted"), "private");
    assertThat(value(js("require('fs').existsSync('%s')".formatted(planted)))).isEqualTo("false");
    assertThat(
            value(
                python(
                    "import os\n[os.path.exists(p) for p in ('%s', '/..%1$s', '/tmp')]"
                        .formatted(planted))))
        .isEqualTo("[False, False, True]");
    assertThat(complaint(python("os.symlink('.%s', '/tmp/link')".formatted(planted))))
        .contains("Not supported");
    assertThat(
            session
                .exec(Command.argv("tee", "../.." + planted).stdin("changed").build())
                .exitCode())
        .as("EPERM")
        .isEqualTo(63);
    assertThat(planted).hasContent("private");
    String names =
        "CORDON_SESSION_ID GIT_CONFIG_COUNT GIT_CONFIG_KEY_0 GIT_CONFIG_VALUE_0 GIVEN HOME LANG"
            + " TOKEN USER";
    assertThat(value(python("' '.join(sorted(os.environ))"))).isEqualTo("'" + names + "'");
    assertThat(value(js("Object.keys(process.env).sort().join(' ')"))).isEqualTo("'" + names + "'");
  }

  @Test
  void anImportThatCannotWorkSaysWhy() {
    assertThat(complaint(python("import numpy"))).contains("'numpy'", "no pip");
    assertThat(complaint(python("import socket"))).contains("no sockets", "urllib.request");
    assertThat(complaint(python("from subprocess import run"))).contains("no processes");
    assertThat(complaint(python("import threading; threading.Thread().start()")))
        .contains("No thread");
    assertThat(complaint(python("!pip install numpy"))).contains("no shell");
    assertThat(complaint(js("require('child_process')"))).contains("not Node");
  }

  @Test
  void bothAreCommandsToo() {
    session.files().write("/guest/guest.py", "print('not the interpreter')");
    session
        .files()
        .write(
            "/tmp/up.py", "import sys\nprint(sys.stdin.read().upper(), sys.argv[1])\nsys.exit(3)");
    ExecResult python =
        session.exec(Command.argv("python3", "/tmp/up.py", "x").stdin("hi").build());
    assertThat(python.stdout()).isEqualTo("HI x\n");
    assertThat(python.exitCode()).isEqualTo(3);
    ExecResult js =
        session.exec(
            Command.argv("js", "-e", "console.log(process.env.OWN, process.argv[1]); null.x", "y")
                .env("OWN", "v")
                .build());
    assertThat(js.stdout()).isEqualTo("v y\n");
    assertThat(js.stderr()).startsWith("TypeError");
    assertThat(js.exitCode()).isEqualTo(1);
    ExecResult missing = session.exec(Command.argv("pip").build());
    assertThat(missing.exitCode()).isEqualTo(127);
    assertThat(missing.stderr()).contains("python3, js, tee");
  }

  @Test
  void whatItCannotDoIsRefusedByName() {
    assertThatThrownBy(() -> session.exec("ls")).hasMessageContaining("no shell");
    assertThatThrownBy(() -> session.runCode(Snippet.of(Snippet.Language.BASH, "ls").build()))
        .hasMessageContaining("Bash");
    assertThatThrownBy(() -> session.start(Command.argv("js").terminal(80, 24).build()))
        .hasMessageContaining("terminal");
    assertThatThrownBy(() -> session.forward(8000)).hasMessageContaining("forward a port");
    assertThatThrownBy(() -> session.forwardWithToken(8000)).hasMessageContaining("forward a port");
    assertThatThrownBy(session::desktop).hasMessageContaining("desktop needs a backend");
    assertThatThrownBy(session::pause).hasMessageContaining("cannot pause");
    assertThat(value(js("1"))).isEqualTo("1");
  }
}
