package dev.cordon.sandbox.images.internal;

import static java.nio.file.LinkOption.NOFOLLOW_LINKS;

import dev.cordon.sandbox.SandboxException;
import dev.cordon.sandbox.core.internal.RawPaths;
import java.io.IOException;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermission;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * The default image: this machine's programs, without its home folders, data or /etc.
 *
 * <p>{@code /usr} is mounted read-only. {@code /etc} is written afresh, with copies of only those
 * parts of the host's that programs need in order to start. The rest may hold passwords for mirrors
 * and proxies.
 *
 * <p>A snapshot opens only while the files that it has seen keep their sizes. So files may be added
 * here, but not changed.
 */
public final class HostImage {
  public static final String DISK = "/run/disk";

  private static final String FROM_ETC =
      "{alternatives,ld.so.cache,ld.so.conf,ld.so.conf.d,fonts,matplotlibrc,java-*,ImageMagick-*,"
          + "python3,python3.*,os-release,debian_version,mime.types,protocols,services,terminfo}";

  private static final List<String> FOR_MAVEN =
      List.of("m2.conf", "maven/m2.conf", "maven/logging");

  // Where programs that were built here keep their settings, and where images put applications.
  private static final List<String> HIDDEN =
      List.of("/usr/etc", "/usr/local/etc", "/usr/src", "/usr/local/src");

  private static final String PASSWD =
      """
      root:x:0:0:root:/root:/usr/sbin/nologin
      sandbox:x:1000:1000:sandbox:/home/sandbox:/bin/bash
      nobody:x:65534:65534:nobody:/nonexistent:/usr/sbin/nologin
      """;

  private final Path root;
  private final Path python;
  private @Nullable HostImage forRoot;
  private final Map<String, String> sourceByTarget = new LinkedHashMap<>();

  /** Lays the image out in a folder that does not exist yet. */
  public HostImage(Path root, Path python, boolean withApt) throws IOException {
    this.python = python;
    // Modes are set outright: the JVM's umask may be strict, and the workload owns nothing here.
    this.root = Files.setPosixFilePermissions(Files.createDirectory(root), Tree.OPEN);
    BaseFiles files = new BaseFiles(new Tree(root, Set.of()));
    files.folder("usr");
    sourceByTarget.put("/usr", "/usr");
    for (String name : List.of("bin", "sbin", "lib", "lib32", "lib64", "libx32")) {
      Path host = Path.of("/", name);
      if (Files.isSymbolicLink(host)) {
        copy(host, root.resolve(name));
      } else if (Files.isDirectory(host)) {
        files.folder(name);
        sourceByTarget.put(host.toString(), host.toString());
      }
    }
    files.folder("var/empty");
    for (String name : HIDDEN) {
      String[] content = Path.of(name).toFile().list();
      if (content != null && content.length > 0 && !Files.isSymbolicLink(Path.of(name))) {
        sourceByTarget.put(name, root.resolve("var/empty").toString());
      }
    }
    writeEtc(files);
    files.link("opt/cordon/bin/python", python);
    if (withApt) {
      files.folder("root");
      if (HostApt.isInstalled()) {
        HostApt.addTo(files);
        copyFromEtc(Path.of("/etc/apt/trusted.gpg.d"));
        sourceByTarget.put(HostApt.DATABASE, HostApt.DATABASE);
      }
    }
  }

  /** Returns the Python of this machine that a sandbox also has, through /usr. */
  public static Path findPython() {
    for (String name : List.of("/usr/bin/python3", "/usr/local/bin/python3")) {
      try {
        Path real = Path.of(name).toRealPath();
        if (real.startsWith("/usr") && !real.toString().matches(".*/python3\\.[0-8]")) {
          return Path.of(name);
        }
      } catch (IOException missing) {
        // Try the next place.
      }
    }
    throw new SandboxException(
        SandboxException.Code.BACKEND_UNAVAILABLE,
        "There is no Python 3.9 or newer in /usr/bin or /usr/local/bin. Install it with \"apt"
            + " install python3\".");
  }

  /** Returns the same with what it takes to install packages, laid out when first needed. */
  public synchronized HostImage forRoot() {
    if (forRoot == null) {
      Path folder = root.resolveSibling(root.getFileName() + "-root");
      try {
        RawPaths.delete(folder);
        forRoot = new HostImage(folder, python, true);
      } catch (IOException e) {
        throw new SandboxException(
            SandboxException.Code.BACKEND_UNAVAILABLE,
            "Cannot lay out the image in " + folder + ": " + e + ". Check its space and rights.");
      }
    }
    return forRoot;
  }

  Path root() {
    return root;
  }

  /** Returns the read-only mounts, in order. */
  Map<String, String> sourceByTarget() {
    return sourceByTarget;
  }

  private void writeEtc(BaseFiles files) throws IOException {
    files.write("etc/passwd", PASSWD);
    files.write("etc/group", "root:x:0:\nsandbox:x:1000:\nnogroup:x:65534:\n");
    files.write("etc/ssl/openssl.cnf", "");
    files.write("etc/timezone", "Etc/UTC\n");
    files.link("etc/localtime", Path.of("/usr/share/zoneinfo/Etc/UTC"));
    // Debian's launcher fails on an empty folder. The host's flags may hold keys and passwords.
    files.write("etc/chromium.d/README", "");
    try (DirectoryStream<Path> wanted = Files.newDirectoryStream(Path.of("/etc"), FROM_ETC)) {
      for (Path entry : wanted) {
        copyFromEtc(entry);
      }
    }
    for (String name : FOR_MAVEN) {
      copyFromEtc(Path.of("/etc", name));
    }
    for (Path file : PackagedSettings.of(Path.of("/"))) {
      copyFromEtc(file);
    }
    // For the programs that read Git's settings but not its variables.
    files.write("etc/gitconfig", "[include]\npath = /run/cordon/git-defaults\n");
  }

  /** Replaces nothing, and follows none of the links that have been copied. */
  private void copyFromEtc(Path from) throws IOException {
    Path to = root;
    for (Path name : from) {
      if (Files.notExists(to, NOFOLLOW_LINKS)) {
        Files.setPosixFilePermissions(Files.createDirectory(to), Tree.OPEN);
      } else if (!Files.isDirectory(to, NOFOLLOW_LINKS)) {
        return;
      }
      to = to.resolve(name);
    }
    if (Files.exists(from, NOFOLLOW_LINKS)
        && Files.notExists(to, NOFOLLOW_LINKS)
        && PackagedSettings.isWithinAnyonesReach(Path.of("/"), from)) {
      copy(from, to);
    }
  }

  /** Copies what any user of this machine may read. */
  private void copy(Path from, Path to) throws IOException {
    if (Files.isSymbolicLink(from)) {
      Files.createSymbolicLink(to, Files.readSymbolicLink(from));
    } else if (!Files.getPosixFilePermissions(from).contains(PosixFilePermission.OTHERS_READ)
        || from.toString().matches("/etc/java-[^/]*/(management|net\\.properties)")) {
      return;
    } else if (Files.isDirectory(from, NOFOLLOW_LINKS)) {
      Files.setPosixFilePermissions(Files.createDirectory(to), Tree.OPEN);
      try (DirectoryStream<Path> entries = Files.newDirectoryStream(from)) {
        for (Path entry : entries) {
          copy(entry, to.resolve(entry.getFileName()));
        }
      }
    } else if (Files.isRegularFile(from, NOFOLLOW_LINKS)) {
      Files.setPosixFilePermissions(Files.copy(from, to), Tree.READABLE);
    }
  }
}
