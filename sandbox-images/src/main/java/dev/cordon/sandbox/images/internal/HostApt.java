package dev.cordon.sandbox.images.internal;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.io.IOException;
import java.io.Reader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Properties;

/** What apt needs in the default image, apart from the host's programs and its list of them. */
final class HostApt {
  static final String DATABASE = "/var/lib/dpkg";

  private static final Path ACCOUNTS = Path.of("/usr/share/base-passwd");
  private static final String FOLDERS =
      "etc/apt/apt.conf.d etc/apt/preferences.d etc/apt/sources.list.d etc/default run/lock"
          + " var/cache/apt/archives/partial var/cache/debconf var/lib/apt/lists/partial"
          + " var/lib/dpkg var/lib/ucf var/log/apt";

  private HostApt() {}

  static boolean isInstalled() {
    return Files.isReadable(Path.of(DATABASE, "status")) && Files.isDirectory(ACCOUNTS);
  }

  static void addTo(BaseFiles files) throws IOException {
    for (String folder : FOLDERS.split(" ", -1)) {
      files.folder(folder);
    }
    files.link("var/run", Path.of("/run"));
    files.link("var/lock", Path.of("/run/lock"));
    // The accounts of a fresh system, which packages take for granted.
    files.write(
        "etc/passwd", accounts("passwd") + "sandbox:x:1000:1000::/home/sandbox:/bin/bash\n");
    files.write("etc/group", accounts("group") + "sandbox:x:1000:\n");
    for (String kind : List.of("auth", "account", "password", "session")) {
      files.write("etc/pam.d/common-" + kind, kind + " required pam_unix.so\n");
    }
    files.link("etc/pam.d/common-session-noninteractive", Path.of("common-session"));
    files.write("etc/apt/sources.list", sources());
  }

  private static String accounts(String kind) throws IOException {
    return Files.readString(ACCOUNTS.resolve(kind + ".master"), ISO_8859_1);
  }

  /** The distribution's own, since the host's may name private mirrors and their passwords. */
  private static String sources() throws IOException {
    Properties system = new Properties();
    try (Reader release = Files.newBufferedReader(Path.of("/usr/lib/os-release"), ISO_8859_1)) {
      system.load(release);
    }
    String ubuntu =
        System.getProperty("os.arch").equals("amd64")
            ? "archive.ubuntu.com/ubuntu"
            : "ports.ubuntu.com/ubuntu-ports";
    String lines =
        switch (system.getProperty("ID", "")) {
          case "debian" ->
              """
              deb http://deb.debian.org/debian %1$s main
              deb http://deb.debian.org/debian %1$s-updates main
              deb http://deb.debian.org/debian-security %1$s-security main
              """;
          case "ubuntu" ->
              """
              deb http://%2$s %1$s main universe
              deb http://%2$s %1$s-updates main universe
              """;
          default -> "";
        };
    return lines.formatted(system.getProperty("VERSION_CODENAME", "sid"), ubuntu);
  }
}
