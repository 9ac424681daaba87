package dev.cordon.sandbox.conformance;

import static java.nio.file.LinkOption.NOFOLLOW_LINKS;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIOException;

import dev.cordon.sandbox.FileInfo;
import dev.cordon.sandbox.Limits;
import dev.cordon.sandbox.SandboxException.Code;
import dev.cordon.sandbox.SandboxFiles;
import dev.cordon.sandbox.SandboxSession;
import dev.cordon.sandbox.conformance.internal.Probes;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.util.List;
import java.util.Random;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

abstract class FileContract extends ContractPart {
  FileContract(SandboxContract suite) {
    super(suite);
  }

  @Test
  void writesReadsDescribesMovesAndDeletes() {
    SandboxSession session = open();
    SandboxFiles files = session.files();
    files.write("a/b/note.txt", "héllo");
    files.write("a/empty", new byte[0]);
    assertThat(output(session.exec("cat a/b/note.txt; echo ! >>a/b/note.txt"))).isEqualTo("héllo");
    assertThat(files.readString("/workspace/a/./b//note.txt")).isEqualTo("héllo!\n");
    assertThat(files.read("a/empty")).isEmpty();

    FileInfo note = files.stat("a/b/note.txt");
    assertThat(List.of(note.path(), note.name(), note.type(), note.size(), note.mode()))
        .containsExactly("/workspace/a/b/note.txt", "note.txt", FileInfo.Type.FILE, 8L, 0644);
    assertThat(note.modified()).isAfter(Instant.now().minusSeconds(3600));
    assertThat(files.list("a")).extracting(FileInfo::name).containsExactly("b", "empty");

    files.move("a/b", "c/d");
    files.move("c", "/tmp/elsewhere");
    assertThat(files.readString("/tmp/elsewhere/d/note.txt")).isEqualTo("héllo!\n");
    files.delete("a");
    assertThat(files.list(".")).isEmpty();
  }

  @Test
  void streamsInBothDirectionsBesideOtherCalls() throws IOException {
    SandboxFiles files = open().files();
    byte[] data = new byte[5_000_003];
    new Random(2).nextBytes(data);
    try (OutputStream out = files.openWrite("data")) {
      out.write(data, 0, 1_000_000);
      assertThat(files.exists("data")).isFalse();
      out.write(data, 1_000_000, data.length - 1_000_000);
    }
    try (InputStream abandoned = files.openRead("data");
        InputStream whole = files.openRead("data")) {
      assertThat(abandoned.read()).isEqualTo(data[0] & 0xff);
      assertThat(whole.readAllBytes()).isEqualTo(data);
    }
    assertThat(files.list(".")).extracting(FileInfo::size).containsExactly(5_000_003L);
  }

  @Test
  void namesAreDataAndNeverShell() {
    SandboxSession session = open();
    SandboxFiles files = session.files();
    List<String> names =
        List.of(
            "a b", "it's \"so\"", "line\nbreak", "$(touch ran)", "-rf", "*", "数据 📈", "~", "\\");
    names.forEach(name -> files.write(name, name));
    assertThat(files.list("."))
        .extracting(FileInfo::name)
        .containsExactlyInAnyOrderElementsOf(names);
    for (String name : names) {
      files.move(name, name + "2");
      assertThat(files.readString(name + "2")).isEqualTo(name);
      files.delete(name + "2");
    }
    output(session.exec("printf stray >$'caf\\xe9'"));
    assertThat(files.list("."))
        .singleElement()
        .matches(f -> files.readString(f.path()).equals("stray"));
  }

  @Test
  void fifosAndDevicesAreQuickErrors() {
    SandboxSession session = open();
    output(session.exec("mkfifo pipe; ln -s /dev/zero zero"));
    for (String path : List.of("pipe", "/dev/zero", "zero")) {
      assertThat(refused(Code.IO_FAILED, () -> session.files().read(path)))
          .hasMessageContainingAll(path, "not a regular file");
      refused(Code.IO_FAILED, () -> session.files().write(path, "x"));
    }
  }

  @Test
  void errorsNameThePathAndTheCause() {
    SandboxFiles files = open().files();
    assertThat(refused(Code.NOT_FOUND, () -> files.read("missing.csv")))
        .hasMessageContaining("/workspace/missing.csv");
    refused(Code.NOT_FOUND, () -> files.list("missing"));
    refused(Code.NOT_FOUND, () -> files.delete("missing"));
    refused(Code.NOT_FOUND, () -> files.move("missing", "to/there"));
    assertThat(refused(Code.IO_FAILED, () -> files.read("/tmp"))).hasMessageContaining("folder");
    refused(Code.INVALID_ARGUMENT, () -> files.read("a\0b"));
    refused(Code.INVALID_ARGUMENT, () -> files.delete("."));
    assertThat(files.list(".")).isEmpty();
  }

  @Test
  void callsHaveOnlyTheWorkloadsRights() {
    SandboxSession session = open();
    SandboxFiles files = session.files();
    output(session.exec("echo x >locked; chmod 0 locked; ln -s /run/cordon/ca-bundle.pem link"));
    refused(Code.PERMISSION_DENIED, () -> files.read("locked"));
    refused(Code.PERMISSION_DENIED, () -> files.write("locked", "y"));
    refused(Code.PERMISSION_DENIED, () -> files.write("link", "y"));
    refused(Code.PERMISSION_DENIED, () -> files.write("/usr/planted", "y"));
    files.write("mine", "y");
    assertThat(output(session.exec("test -O mine && echo owned"))).isEqualTo("owned\n");
  }

  @Test
  void deletingNeverFollowsALink() {
    SandboxSession session = open();
    output(
        session.exec(
            "mkdir -p keep tree/a/b; touch keep/file tree/a/b/c; ln -s ../keep tree/link;"
                + " ln -s keep top; chmod 555 tree/a/b"));
    session.files().delete("tree");
    session.files().delete("top");
    assertThat(output(session.exec("find . -mindepth 1"))).isEqualTo("./keep\n./keep/file\n");
  }

  @Test
  void aWriteThatDoesNotFitLeavesTheOldFile() throws IOException {
    SandboxFiles files = open(Limits.builder().disk(4 * MIB)).files();
    files.write("report", "old");
    assertThat(refused(Code.LIMIT_EXCEEDED, () -> files.write("report", new byte[9 << 20])))
        .hasMessageContaining("disk: 4MiB");
    OutputStream out = files.openWrite("report");
    assertThatIOException()
        .isThrownBy(
            () -> {
              try (out) {
                out.write(new byte[9 << 20]);
              }
            })
        .withMessageContaining("No space");
    assertThat(files.readString("report")).isEqualTo("old");
    assertThat(files.list(".")).hasSize(1);
  }

  @Test
  void aHugeFileIsNotReadIntoMemoryOrOntoTheHostsDisk(@TempDir Path host) {
    SandboxSession session = open(Limits.builder().disk(4 * MIB));
    output(session.exec("truncate -s 100G sparse"));
    refused(Code.LIMIT_EXCEEDED, () -> session.files().read("sparse"));
    refused(Code.LIMIT_EXCEEDED, () -> session.files().download(".", host));
    assertThat(host).isEmptyDirectory();
  }

  @Test
  void aDownloadOfEndlessEntriesIsStoppedBeforeItFillsTheHeap(@TempDir Path host) {
    SandboxSession session = open();
    output(session.exec(Probes.machine("links", 5000).build()));
    refused(Code.LIMIT_EXCEEDED, () -> session.files().download("/tmp", host));
  }

  @Test
  void foldersGoUpAndComeDown(@TempDir Path host) throws IOException {
    Path source = host.resolve("project");
    Files.createDirectories(source.resolve("src/empty"));
    Files.writeString(source.resolve("src/a b.txt"), "text");
    assertThat(Files.writeString(source.resolve("run"), "echo ran").toFile().setExecutable(true))
        .isTrue();
    Files.createSymbolicLink(
        source.resolve("link"), Files.writeString(host.resolve("private"), SECRET));
    SandboxSession session = open();

    session.files().upload(source, "project");
    assertThat(
            output(session.exec("project/run; cat project/link 2>/dev/null || echo no host file")))
        .isEqualTo("ran\nno host file\n");

    Path copy = host.resolve("new/copy");
    assertThat(session.files().download("project", copy))
        .extracting(FileInfo::name)
        .containsExactly("link");
    assertThat(copy.resolve("src/a b.txt")).hasContent("text");
    assertThat(copy.resolve("src/empty")).isEmptyDirectory();
    assertThat(copy.resolve("run")).isExecutable();
    session.files().download("project/run", host.resolve("single"));
    assertThat(host.resolve("single")).hasContent("echo ran");
  }

  @Test
  void aDownloadWritesNothingOutsideItsTargetAndBringsNoSetuidBit(@TempDir Path host)
      throws IOException {
    Path outside = Files.writeString(host.resolve("outside"), "untouched");
    Path target = Files.createDirectory(host.resolve("target"));
    Files.createSymbolicLink(target.resolve("planted"), outside);
    SandboxSession session = open();
    output(
        session.exec(
            "mkdir -p out/... && cd out && ln -s .. up && ln -s /etc/passwd abs && mkfifo pipe &&"
                + " echo x >planted && echo x >'.../..\\..\\x' && echo x >suid && chmod 6777"
                + " suid"));

    List<FileInfo> leftOut = session.files().download("out", target);

    assertThat(leftOut).extracting(FileInfo::name).containsExactly("abs", "pipe", "up");
    assertThat(outside).hasContent("untouched");
    assertThat((int) Files.getAttribute(target.resolve("suid"), "unix:mode") & 07011).isZero();
    try (Stream<Path> all = Files.walk(host)) {
      assertThat(all.filter(path -> !Files.isDirectory(path, NOFOLLOW_LINKS)))
          .noneMatch(Files::isSymbolicLink)
          .map(path -> host.relativize(path).toString())
          .containsExactlyInAnyOrder(
              "outside", "target/planted", "target/suid", "target/.../..\\..\\x");
    }

    Files.createSymbolicLink(target.resolve("folder"), host);
    output(session.exec("mkdir out/folder; echo x >out/folder/outside"));
    refused(Code.IO_FAILED, () -> session.files().download("out", target));
    assertThat(outside).hasContent("untouched");
  }
}
