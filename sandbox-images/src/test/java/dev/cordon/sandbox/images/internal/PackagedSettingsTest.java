package dev.cordon.sandbox.images.internal;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.api.io.TempDir;

@EnabledOnOs(OS.LINUX)
class PackagedSettingsTest {
  @TempDir Path system;

  private Path write(String name, String content) throws IOException {
    Path file = system.resolve(name);
    Files.createDirectories(file.getParent());
    Files.writeString(file, content);
    for (Path at = file; !at.equals(system); at = at.getParent()) {
      Files.setPosixFilePermissions(at, Tree.OPEN);
    }
    return file;
  }

  @Test
  void onlyWhatAProgramCameWithAndAnyoneMayReadIsTaken() throws IOException {
    assertThat(PackagedSettings.of(system)).isEmpty();
    write(
        "var/lib/dpkg/status",
        """
        Package: tool
        Architecture: amd64
        Conffiles:
         /etc/tool/shipped ABC
         /etc/tool/edited ABC
         /etc/tool/private ABC
         /etc/tool/deleted ABC
         /etc/tool/link ABC
         /etc/closed/inside ABC
         /etc/apt/auth.conf ABC
         /etc/maven/settings.xml ABC
         /etc/unsearchable/inside ABC

        Package: site-settings
        Conffiles:
         /etc/tool/mirror ABC
        """
            .replace("ABC", "900150983cd24fb0d6963f7d28e17f72"));
    write("var/lib/dpkg/info/tool:amd64.list", "/usr\n/usr/bin\n/usr/bin/tool\n");
    write(
        "var/lib/dpkg/info/site-settings.list",
        """
        /usr/share/doc
        /usr/share/doc/site/README
        /usr/share/keyrings/site.gpg
        /usr/share/ca-certificates/site/root.crt
        /usr/share/man/man7/site.7.gz
        """);
    Path shipped = write("etc/tool/shipped", "abc");
    write("etc/tool/edited", "abc password");
    write("etc/tool/added", "abc");
    write("etc/tool/mirror", "abc");
    write("etc/apt/auth.conf", "abc");
    write("etc/maven/settings.xml", "abc");
    Files.setPosixFilePermissions(
        write("etc/unsearchable/inside", "abc").getParent(),
        PosixFilePermissions.fromString("rwxr--r--"));
    Files.createSymbolicLink(system.resolve("etc/tool/link"), shipped);
    for (Path each :
        new Path[] {
          write("etc/tool/private", "abc"), write("etc/closed/inside", "abc").getParent()
        }) {
      Files.setPosixFilePermissions(each, PosixFilePermissions.fromString("rwx------"));
    }
    assertThat(PackagedSettings.of(system)).containsExactly(shipped);
  }
}
