package dev.cordon.sandbox.gvisor;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.file.LinkOption.NOFOLLOW_LINKS;
import static org.assertj.core.api.Assertions.assertThat;

import dev.cordon.sandbox.SandboxException.Code;
import dev.cordon.sandbox.images.internal.Reference;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.function.UnaryOperator;
import org.junit.jupiter.api.Test;

/** What layers and local sources unpack to. No sandbox is started. */
class LayerTest extends CacheFixture {
  private int layouts;

  private String layout(TestImage image) throws IOException {
    return image.layout(folder.resolve("layout" + layouts++));
  }

  private Path unpack(TestLayer... layers) throws IOException {
    return rootOf(images().pull(layout(TestImage.of(layers))));
  }

  private Path outside() throws IOException {
    Path outside = Files.createDirectories(folder.resolve("outside"));
    Files.writeString(outside.resolve("precious"), "mine");
    return outside;
  }

  private static void assertUntouched(Path outside) throws IOException {
    assertThat(tree(outside)).containsExactly("precious");
    assertThat(outside.resolve("precious")).hasContent("mine");
    assertThat(Files.getAttribute(outside.resolve("precious"), "unix:nlink")).isEqualTo(1);
  }

  @Test
  void whiteoutsHideOnlyWhatLowerLayersHold() throws IOException {
    Path root =
        unpack(
            TestLayer.withDummyPython()
                .file("t/gone/deep/a", "")
                .file("t/opaque/old", "")
                .file("t/opaque/sub/old", "")
                .file("t/kept", "")
                .file("t/becomesFolder", "")
                .file("t/becomesFile/a", ""),
            new TestLayer()
                .file("t/.wh.gone", "")
                .file("t/opaque/sub/early", "")
                .file("t/opaque/.wh..wh..opq", "")
                .file("t/opaque/late", "")
                .file("t/own", "")
                .file("t/.wh.own", "")
                .file("t/.wh.never", "")
                .folder("t/becomesFolder", 0755)
                .file("t/becomesFile", "file"));
    assertThat(String.join(" ", tree(root.resolve("t"))))
        .isEqualTo(
            "becomesFile becomesFolder kept opaque opaque/late opaque/sub opaque/sub/early own");
    assertThat(root.resolve("t/becomesFolder")).isDirectory();
  }

  @Test
  void linksAreFollowedInsideTheImageAndHardLinksAreNotWrittenThrough() throws IOException {
    Path root =
        unpack(
            TestLayer.withDummyPython().link("lib", "usr/lib").link("abs", "/usr").file("a", "one"),
            new TestLayer()
                .file("lib/x", "x")
                .file("abs/y", "y")
                .hardLink("b", "a")
                .hardLink("c", "./a"),
            new TestLayer().file("c", "two"));
    assertThat(root.resolve("usr/lib/x")).hasContent("x");
    assertThat(root.resolve("usr/y")).hasContent("y");
    assertThat(Files.isSameFile(root.resolve("a"), root.resolve("b"))).isTrue();
    assertThat(root.resolve("a")).hasContent("one");
    assertThat(root.resolve("c")).hasContent("two");
  }

  @Test
  void linksToTheHostLeadIntoTheImageInstead() throws IOException {
    Path outside = outside();
    Path root =
        unpack(
            TestLayer.withDummyPython()
                .link("out", outside)
                .link("file", outside.resolve("precious"))
                .link("etc", outside)
                .link("workspace", outside),
            new TestLayer().file("out/.wh.precious", "").file("out/.wh..wh..opq", ""),
            new TestLayer().file("out/new", "").file("file", "new").file(outside + "/absolute", ""),
            new TestLayer().file(".wh.out", ""));
    assertUntouched(outside);
    assertThat(tree(root.resolve(outside.toString().substring(1))))
        .contains("new", "absolute", "passwd");
  }

  @Test
  void layersThatReachOutAreRefused() throws IOException {
    Path outside = outside();
    String up = "../".repeat(20) + outside.toString().substring(1);
    for (TestLayer layer :
        List.of(
            new TestLayer().file(up + "/new", ""),
            new TestLayer().file("a/../../../../../../../outside/new", ""),
            new TestLayer().link("out", up).file("out/new", ""),
            new TestLayer().link("out", up).file("out/.wh.precious", ""),
            new TestLayer().link("here", ".").link("up", "here/..").file("up/new", ""),
            new TestLayer().hardLink("stolen", up + "/precious"),
            new TestLayer().hardLink("stolen", outside + "/precious"),
            new TestLayer().link("out", outside).hardLink("stolen", "out/precious"),
            new TestLayer().file(".wh...", ""),
            new TestLayer().link("loop", "loop").file("loop/a", ""),
            new TestLayer().file("d/".repeat(300) + "deep", ""),
            new TestLayer()
                .add("name", (byte) 'L', 0, "", new byte[300_000], 0)
                .file("long", ""))) {
      assertThat(refusalOf(layout(TestImage.of(TestLayer.withDummyPython(), layer))))
          .contains("Layer 2 of 2 was refused");
      assertUntouched(outside);
    }
  }

  @Test
  void modesAreMadePlainAndDevicesAreLeftOut() throws IOException {
    Path root =
        unpack(
            TestLayer.withDummyPython()
                .folder("t", 0)
                .file("t/setuid", 06777, new byte[1])
                .file("t/closed", 0, new byte[1])
                .file("t/device", ""),
            new TestLayer().device("t/device"));
    assertThat(tree(root.resolve("t"))).containsExactly("closed", "setuid");
    assertThat(Files.getAttribute(root.resolve("t"), "unix:mode")).isEqualTo(040755);
    assertThat(Files.getAttribute(root.resolve("t/setuid"), "unix:mode")).isEqualTo(0100755);
    assertThat(Files.getAttribute(root.resolve("t/closed"), "unix:mode")).isEqualTo(0100644);
    assertThat(Files.getAttribute(cache().resolve("v1"), "unix:mode")).isEqualTo(040700);
  }

  @Test
  void theImagesUsersAreKeptAndTheWorkloadGetsAName() throws IOException {
    String node = "root:x:0:0::/root:/bin/ash\nnode:x:1000:1000::/home/node:/bin/sh";
    assertThat(unpack(TestLayer.withDummyPython().file("etc/passwd", node)).resolve("etc/passwd"))
        .hasContent(node);
    Path root = unpack(TestLayer.withDummyPython().file("etc/passwd", "www:x:33:33::/:/bin/sh"));
    assertThat(root.resolve("etc/passwd")).content().contains("www:x:33", "\nsandbox:x:1000:");
    assertThat(root.resolve("etc/resolv.conf")).content().contains("127.0.0.53");
    assertThat(Files.isDirectory(root.resolve("run/cordon"), NOFOLLOW_LINKS)).isTrue();
  }

  @Test
  void theCapsCountWhatIsUnpackedHolesIncluded() throws IOException {
    Images capped = gvisor().maxImageSize(1 << 20).maxImageEntries(10).build().images();
    String bomb = layout(TestImage.of(new TestLayer().file("zeros", 0644, new byte[2 << 20])));
    assertThat(refusal(Code.LIMIT_EXCEEDED, () -> capped.pull(bomb))).contains("1MiB");
    String many = layout(TestImage.of(new TestLayer().file("d/".repeat(10) + "a", "")));
    assertThat(refusal(Code.LIMIT_EXCEEDED, () -> capped.pull(many))).contains("maxImageEntries");
    for (String format : List.of("gnu", "posix")) {
      ChildJvm.run(
          "sh",
          "-c",
          "cd \"$0\" && truncate -s 2M holes && echo end >>holes && tar -S --format=$1 -cf s.tar"
              + " holes && rm holes",
          folder.toString(),
          format);
      byte[] tar = Files.readAllBytes(folder.resolve("s.tar"));
      String sparse = layout(TestImage.of(TestLayer.withDummyPython()).add(tar, plain -> plain));
      refusal(Code.LIMIT_EXCEEDED, () -> capped.pull(sparse));
      assertCacheIsClean();
      assertThat(rootOf(images().pull(sparse)).resolve("holes"))
          .content()
          .isEqualTo("\0".repeat(2 << 20) + "end\n");
      images().prune(Duration.ZERO);
    }
    assertThat(capped.pull(layout(TestImage.of(TestLayer.withDummyPython()))).size()).isPositive();
  }

  @Test
  void layersThatWereDamagedBeforeTheyWereHashedAreRefused() throws IOException {
    byte[] tar = TestLayer.withDummyPython().file("big", 0644, new byte[5000]).tar();
    for (int length : List.of(1100, 3000)) {
      TestImage cut = new TestImage().add(Arrays.copyOf(tar, length), TestLayer::gzip);
      assertThat(refusalOf(layout(cut))).contains("Layer 1 of 1 was refused");
    }
    for (UnaryOperator<byte[]> pack :
        List.<UnaryOperator<byte[]>>of(TestLayer::gzip, TestLayer::zstd)) {
      byte[] packed = pack.apply(tar);
      TestImage cut = new TestImage().add(tar, all -> Arrays.copyOf(packed, packed.length - 9));
      assertThat(refusalOf(layout(cut))).contains("Layer 1 of 1");
    }
    TestImage swapped = new TestImage().add(tar, all -> TestLayer.withDummyPython().tar());
    assertThat(refusalOf(layout(swapped))).contains("unpacked, does not match its digest");
  }

  @Test
  void bothFormsOfDockerSaveAreReadAndChecked() throws IOException {
    byte[] repeated = new TestLayer().file("a", "again").tar();
    TestImage image =
        new TestImage()
            .add(repeated, plain -> plain)
            .add(TestLayer.withDummyPython().file("a", "once").tar(), plain -> plain)
            .add(repeated, plain -> plain);
    Path file = folder.resolve("saved.tar");
    String reference = "docker-archive:" + file;
    for (byte[] saved : List.of(image.savedTheOldWay(), image.savedAsLayout())) {
      Files.write(file, TestLayer.gzip(saved));
      assertThat(rootOf(images().pull(reference + ":app:v1")).resolve("a")).hasContent("again");
      images().prune(Duration.ZERO);
      assertThat(refusalOf(reference + ":app:v2")).contains("one of the tags \"app:v1\"");
      for (String[] change :
          new String[][] {{"once", "evil"}, {"\"config\":{}", "\"config\":[]"}}) {
        Files.writeString(
            file, new String(saved, ISO_8859_1).replace(change[0], change[1]), ISO_8859_1);
        assertThat(refusalOf(reference)).contains("does not match its digest");
      }
    }
  }

  @Test
  void anImageThatCannotRunHereSaysWhy() throws IOException {
    TestImage foreign = TestImage.of(TestLayer.withDummyPython());
    foreign.architecture = "s390x";
    assertThat(refusalOf(layout(foreign))).contains("It is for \"linux/s390x\"");
    assertThat(refusalOf(layout(foreign) + ":v2")).contains("one of the tags \"v1\"");
    assertThat(refusalOf("oci:" + folder.resolve("none"))).contains("There is no file");
  }

  @Test
  void aPythonThatIsTooOldOrAScriptDoesNotCount() throws IOException {
    TestLayer old =
        new TestLayer()
            .file("usr/bin/python3.8", "\177ELF")
            .link("usr/bin/python3", "python3.8")
            .file("usr/bin/python", "#!/bin/sh");
    Path root = rootOf(images().pull(layout(TestImage.of(old))));
    assertThat(root.resolveSibling("image.json"))
        .content()
        .contains("\"python\":\"\"", "no Python");
  }

  @Test
  void aCacheThatOthersCouldUseIsRefused() throws IOException {
    assertThat(images().list()).isEmpty();
    Files.setAttribute(cache().resolve("v1"), "unix:mode", 0755);
    assertThat(refusal(Code.BACKEND_UNAVAILABLE, () -> images().list())).contains("mode 700");
  }

  @Test
  void referencesHaveOneNormalForm() {
    String digest = "sha256:" + "a".repeat(64);
    Map.of(
            "python",
            "docker.io/library/python:latest",
            "index.docker.io/team/app:3.12",
            "docker.io/team/app:3.12",
            "Example.com:443/a/b_c:v1@" + digest,
            "example.com/a/b_c@" + digest,
            "localhost:5000/app",
            "localhost:5000/app:latest",
            "[::1]:5000/app:v1",
            "[::1]:5000/app:v1")
        .forEach((given, normal) -> assertThat(Reference.parse(given)).hasToString(normal));
    for (String bad :
        List.of(
            "",
            "App",
            "https://example.com/a",
            "a/../b",
            "a:",
            "a@sha256:1",
            "oci:",
            "u:hunter2@example.com/a",
            "a..b.test/c")) {
      assertThat(refusal(Code.INVALID_ARGUMENT, () -> Gvisor.builder().image(bad)))
          .doesNotContain("hunter2");
    }
  }
}
