package dev.cordon.sandbox.images.internal;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.io.BufferedReader;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermission;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/**
 * Finds the files of /etc that are still as the package of a program shipped them, by dpkg's
 * checksums. Those are as public as the program. A file that anyone has edited may hold a secret.
 */
final class PackagedSettings {
  private static final Pattern CONFFILE = Pattern.compile(" (/etc/[!-~]+) ([0-9a-f]{32})");
  private static final Pattern PROGRAM =
      Pattern.compile(
          "/(usr/)?(s?bin|lib\\w*|share(?!/(ca-certificates|doc|keyrings|lintian|man)(/|$)))/.+");
  private static final int LARGEST = 1 << 20;

  // What only a whole system uses, what would change shells and browsers, and where a site's own
  // packages put its mirrors and logins.
  private static final Pattern LEFT_OUT =
      Pattern.compile(
          "/etc/(apparmor|apt/|bash|chromium|cron|dbus|default/|environment|init|kernel|logrotate"
              + "|condarc|gemrc|gradle|maven/settings|netrc|yarnrc"
              + "|npmrc|pip|profile|skel|ssl/|sudo|sysctl|systemd|update-motd).*");

  private PackagedSettings() {}

  /** Takes the root of a system, and returns paths below it. Without dpkg there are none. */
  static List<Path> of(Path system) throws IOException {
    Path database = system.resolve("var/lib/dpkg");
    List<Path> found = new ArrayList<>();
    if (!Files.isReadable(database.resolve("status"))) {
      return found;
    }
    try (BufferedReader status = Files.newBufferedReader(database.resolve("status"), ISO_8859_1)) {
      String name = "";
      String architecture = "";
      String withProgram = "";
      for (String line = status.readLine(); line != null; line = status.readLine()) {
        if (line.startsWith("Package: ")) {
          name = line.substring("Package: ".length());
        } else if (line.startsWith("Architecture: ")) {
          architecture = line.substring("Architecture: ".length());
        } else if (line.equals("Conffiles:")) {
          withProgram =
              hasProgram(database, name) || hasProgram(database, name + ":" + architecture)
                  ? name
                  : "";
        } else if (line.startsWith(" /etc/") && name.equals(withProgram)) {
          Matcher entry = CONFFILE.matcher(line);
          if (entry.matches() && !LEFT_OUT.matcher(entry.group(1)).matches()) {
            Path file = system.resolve(entry.group(1).substring(1));
            if (isPublic(system, file) && hasChecksum(file, entry.group(2))) {
              found.add(file);
            }
          }
        }
      }
    }
    return found;
  }

  /** A package with nothing but settings is how a site hands out its own. */
  private static boolean hasProgram(Path database, String name) {
    try (Stream<String> files =
        Files.lines(database.resolve("info/" + name + ".list"), ISO_8859_1)) {
      return files.anyMatch(PROGRAM.asMatchPredicate());
    } catch (IOException e) {
      return false;
    }
  }

  private static boolean isPublic(Path system, Path file) {
    try {
      return isWithinAnyonesReach(system, file)
          && Files.getPosixFilePermissions(file).contains(PosixFilePermission.OTHERS_READ)
          && Files.isRegularFile(file, LinkOption.NOFOLLOW_LINKS)
          && Files.size(file) <= LARGEST;
    } catch (IOException e) {
      return false;
    }
  }

  /** Says whether any user may enter each folder on the way from a system's root to a path. */
  static boolean isWithinAnyonesReach(Path system, Path path) throws IOException {
    for (Path at = path.getParent(); at != null && !at.equals(system); at = at.getParent()) {
      if (!Files.getPosixFilePermissions(at).contains(PosixFilePermission.OTHERS_EXECUTE)) {
        return false;
      }
    }
    return true;
  }

  private static boolean hasChecksum(Path file, String md5) {
    try {
      byte[] digest = MessageDigest.getInstance("MD5").digest(Files.readAllBytes(file));
      return HexFormat.of().formatHex(digest).equals(md5);
    } catch (IOException | NoSuchAlgorithmException e) {
      return false;
    }
  }
}
