package dev.cordon.sandbox.gvisor;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.cordon.sandbox.CodeResult;
import dev.cordon.sandbox.Command;
import dev.cordon.sandbox.Credential;
import dev.cordon.sandbox.ExecResult;
import dev.cordon.sandbox.HostFunction;
import dev.cordon.sandbox.Mount;
import dev.cordon.sandbox.SandboxException.Code;
import dev.cordon.sandbox.SandboxSession;
import dev.cordon.sandbox.SandboxSpec;
import dev.cordon.sandbox.Secret;
import dev.cordon.sandbox.Snapshot;
import dev.cordon.sandbox.Snippet;
import dev.cordon.sandbox.Snippet.Language;
import dev.cordon.sandbox.conformance.internal.WebCanary;
import dev.cordon.sandbox.core.Sandboxes;
import dev.cordon.sandbox.core.internal.RawPaths;
import dev.cordon.sandbox.core.internal.store.MemoryStore;
import java.io.IOException;
import java.nio.file.FileVisitOption;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Clock;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;
import java.util.stream.Stream;
import javax.crypto.spec.SecretKeySpec;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.api.io.TempDir;

/** Runs images that have no Python: BusyBox with musl, and BusyBox with this machine's Node. */
@ExtendWith(NeedsGvisor.class)
@Tag("gvisor")
class ImageWithoutPythonTest {
  private static final Path PACKAGES = Path.of("../.tools/roots").toAbsolutePath();
  private static final String MACHINE = System.getProperty("os.arch").replace("amd64", "x86_64");
  private static final String LOADER = "/lib/ld-musl-" + MACHINE + ".so.1";
  private static final String NAME = "caf\u00e9";

  // It needs no start files or headers of musl's, only the library.
  private static final String PROGRAM =
      """
      int puts(const char *);
      void exit(int);
      __attribute__((force_align_arg_pointer)) void _start(void) { puts("on musl"); exit(0); }
      """;

  @TempDir static Path folder;
  private static String musl;

  @BeforeAll
  static void build() throws IOException {
    assumeTrue(Files.exists(PACKAGES) || System.getenv("CI") != null, "bin/check unpacks these");
    Path library = unpacked("lib/" + MACHINE + "-linux-musl/libc.so");
    Path program = folder.resolve("hello");
    ChildJvm.run(
        "gcc",
        "-nostdlib",
        "-o",
        program.toString(),
        Files.writeString(folder.resolve("hello.c"), PROGRAM).toString(),
        "-L" + library.getParent(),
        "-lc",
        "-Wl,--dynamic-linker=" + LOADER);
    TestLayer layer =
        busybox()
            .file(LOADER.substring(1), 0755, Files.readAllBytes(library))
            .file("bin/hello", 0755, Files.readAllBytes(program))
            .file("app/" + NAME, "seeded");
    musl = TestImage.of(layer).with("WorkingDir", "/app").layout(folder.resolve("musl"));
  }

  private static Path unpacked(String name) {
    return PACKAGES.resolve(Files.exists(PACKAGES.resolve(name)) ? name : "usr/" + name);
  }

  private static TestLayer busybox() throws IOException {
    TestLayer layer =
        new TestLayer().file("bin/busybox", 0755, Files.readAllBytes(unpacked("bin/busybox")));
    Stream.of("sh cat chroot id ls mkdir rm sleep stty wget".split(" "))
        .forEach(name -> layer.link("bin/" + name, "busybox"));
    return layer;
  }

  private static Sandboxes provider(Site site) {
    return Sandboxes.builder(
            Gvisor.builder().stateFolder(site.folder).imageCache(folder.resolve("cache")).build())
        .store(new MemoryStore(Clock.systemUTC()).asStore())
        .build();
  }

  private static String output(SandboxSession session, String line) {
    ExecResult result = session.exec(line);
    assertThat(result.succeeded()).as(result + result.stderr()).isTrue();
    return result.stdout();
  }

  @Test
  void rootChangesItsOwnCopyOfTheImageAndNotTheSupervisorsPython() throws IOException {
    SandboxSpec spec = Site.SPEC.toBuilder().image(musl).root().build();
    try (Site site = new Site();
        Sandboxes sandboxes = provider(site)) {
      SandboxSession session = sandboxes.open(spec);
      // apk runs a package's scripts under chroot.
      String changes =
          "ls /.cordon; cat " + NAME + "; chroot / hello; rm /bin/hello; mkdir /lib/apk";
      assertThat(output(session, "set -e; " + changes)).isEqualTo("seededon musl\n");
      session.files().write("/lib/apk/world", "tool");
      assertThat(output(session, "cat /lib/apk/world")).isEqualTo("tool");
      assertThat(output(sandboxes.open(spec), "hello")).isEqualTo("on musl\n");
    }
  }

  @Test
  void aWorkspaceMovesBetweenImages() throws IOException {
    SandboxSpec.Builder spec = Site.SPEC.toBuilder().workspace("chat");
    SandboxSpec usual = spec.build();
    try (Site site = new Site();
        Sandboxes sandboxes = provider(site)) {
      for (SandboxSpec turn : List.of(usual, spec.image(musl).build(), spec.root().build())) {
        try (SandboxSession session = sandboxes.open(turn)) {
          output(session, "echo turn >>/workspace/log; echo turn >>$HOME/log");
        }
      }
      assertThat(output(sandboxes.open(usual), "cat log ~/log")).isEqualTo("turn\n".repeat(6));
    }
  }

  @Test
  void aShellCallsAHostFunction() throws IOException {
    HostFunction echo = HostFunction.of("echo", "", "{}", HostFunction.Call::arguments);
    try (Site site = new Site();
        Sandboxes sandboxes = provider(site)) {
      SandboxSession session =
          sandboxes.open(Site.SPEC.toBuilder().image(musl).function(echo).build());
      assertThat(output(session, "cordon echo '{\"a\": \"%s\\\\n\"}'; echo '{}' | cordon echo -"))
          .isEqualTo("{\"a\":\"%s\\\\n\"}\n{}\n");
    }
  }

  /** Runs a request that bears the stand-in $TOKEN to $URL, and checks what the server got. */
  private static void withBroker(
      Sandboxes sandboxes, String image, Consumer<SandboxSession> request) {
    try (WebCanary server = new WebCanary(null)) {
      String url = "http://api.example.com:" + server.port();
      SandboxSpec spec =
          Site.SPEC.toBuilder()
              .image(image)
              .host("api.example.com", "127.0.0.1")
              .env("URL", url)
              .credential(Credential.bearer("TOKEN", Secret.of("canary-7Qx")).scope(url).build())
              .build();
      try (SandboxSession session = sandboxes.open(spec)) {
        request.accept(session);
      }
      assertThat(server.requests())
          .extracting(each -> each.header("Authorization"))
          .containsExactly("Bearer canary-7Qx");
    }
  }

  @Test
  void busyBoxAndMuslRunCommandsFilesRequestsAndTerminals() throws IOException {
    try (Site site = new Site();
        Sandboxes sandboxes = provider(site)) {
      exercise(sandboxes, musl);
    }
  }

  @Test
  void theSameHoldsForAnOrdinaryUser() throws Exception {
    Path open = Files.createTempDirectory(Path.of("/var/tmp"), "cordon-image");
    try (Site site = new Site()) {
      ChildJvm.run("cp", "-r", folder.resolve("musl").toString(), open.toString());
      ChildJvm.run("chmod", "-R", "a+rX", open.toString());
      try (ChildJvm child =
          new ChildJvm(site, true, "64m", ImageWithoutPythonTest.class, "oci:" + open + "/musl")) {
        assertThat(child.finish()).contains("root: false");
      }
    } finally {
      RawPaths.delete(open);
    }
  }

  public static void main(String[] args) throws IOException {
    Path cache = Files.createTempDirectory("cordon-images");
    try (Sandboxes sandboxes =
        Sandboxes.builder(Gvisor.builder().imageCache(cache).build()).build()) {
      exercise(sandboxes, args[0]);
      System.out.println("root: " + ChildJvm.IS_ROOT);
    } finally {
      RawPaths.delete(cache);
    }
  }

  private static void exercise(Sandboxes sandboxes, String image) {
    withBroker(
        sandboxes,
        image,
        session -> {
          assertThat(output(session, "hello; id -u; pwd; cat caf*"))
              .isEqualTo("on musl\n1000\n/app\nseeded");
          session.files().write("new/" + NAME, "written".getBytes(UTF_8));
          assertThat(output(session, "cat new/" + NAME + "; echo made >made")).isEqualTo("written");
          assertThat(session.files().readString("made")).isEqualTo("made\n");
          assertThat(output(session, "wget -qO- --header \"Authorization: Bearer $TOKEN\" $URL"))
              .isEqualTo("ok");
          assertThat(session.exec(Command.shell("stty size").terminal(80, 24).build()).stdout())
              .isEqualTo("24 80\r\n");

          assertThat(session.exec("ls /.cordon/python").stderr()).contains("Permission denied");
          assertThat(session.runCode("1").explanation()).contains("Python code needs python3");
          assertThat(run(session, Language.JAVASCRIPT, "1").explanation()).contains("needs node");
          assertThat(run(session, Language.BASH, "true").explanation())
              .contains("Bash code needs python3", "exec");
        });
  }

  private static CodeResult run(SandboxSession session, Language language, String code) {
    return session.runCode(Snippet.of(language, code).build());
  }

  @Test
  void nodeRunsCodeAndBrokeredRequests() throws IOException {
    Path node =
        Stream.of("/usr/bin/node", "/usr/local/bin/node")
            .map(Path::of)
            .filter(Files::exists)
            .findFirst()
            .orElseThrow();
    TestLayer layer = busybox();
    List<Path> files = new ArrayList<>(TestLayer.librariesOf(List.of(node.toString())));
    files.add(node);
    // Debian's build keeps some of its own modules apart.
    for (String name : List.of("acorn", "acorn-walk", "cjs-module-lexer", "undici")) {
      if (Files.exists(Path.of("/usr/share/nodejs", name))) {
        try (Stream<Path> all =
            Files.walk(Path.of("/usr/share/nodejs", name), FileVisitOption.FOLLOW_LINKS)) {
          all.filter(Files::isRegularFile).forEach(files::add);
        }
      }
    }
    for (Path file : files) {
      layer.file(file.toString().substring(1), 0755, Files.readAllBytes(file));
    }
    String image = new TestImage().add(layer.tar(), plain -> plain).layout(folder.resolve("node"));
    String request =
        "await (await fetch(process.env.URL, {headers: {Authorization: 'Bearer ' +"
            + " process.env.TOKEN}})).text()";
    try (Site site = new Site();
        Sandboxes sandboxes = provider(site)) {
      withBroker(
          sandboxes,
          image,
          session -> {
            CodeResult result = run(session, Language.JAVASCRIPT, request);
            assertThat(result.text()).as(result.explanation() + result.stderr()).isEqualTo("'ok'");
          });
    }
  }

  @Test
  void aSnapshotOpensUnderAnotherProvider() throws IOException {
    Snapshot snapshot =
        Snapshot.at(folder.resolve("saved"), new SecretKeySpec(new byte[32], "AES"));
    SandboxSpec.Builder spec = Site.SPEC.toBuilder().image(musl);
    try (Site site = new Site()) {
      try (Sandboxes sandboxes = provider(site);
          SandboxSession session = sandboxes.open(spec.build())) {
        output(session, "hello >kept");
        session.save(snapshot);
      }
      try (Sandboxes sandboxes = provider(site);
          SandboxSession session = sandboxes.open(spec.from(snapshot).build())) {
        assertThat(output(session, "cat kept")).isEqualTo("on musl\n");
        assertThat(session.exec("ls /.cordon/python").stderr()).contains("Permission denied");
      }
    }
  }

  @Test
  void neitherAMountNorTheImageTakesThePythonsPlace(@TempDir Path source) throws IOException {
    String linked =
        TestImage.of(new TestLayer().link(".cordon", source)).layout(folder.resolve("linked"));
    try (Site site = new Site();
        Sandboxes sandboxes = provider(site)) {
      SandboxSpec over =
          Site.SPEC.toBuilder()
              .image(musl)
              .mount(Mount.writable(source, "/.cordon/python/libs"))
              .build();
      CacheFixture.refusal(Code.INVALID_ARGUMENT, () -> sandboxes.open(over));
      SandboxSpec spec = Site.SPEC.toBuilder().image(linked).build();
      assertThat(CacheFixture.refusal(Code.IMAGE_UNAVAILABLE, () -> sandboxes.open(spec)))
          .contains("/.cordon/python");
      assertThat(source).isEmptyDirectory();
    }
  }
}
