package dev.cordon.sandbox.microvm.internal;

import dev.cordon.sandbox.SandboxException;
import dev.cordon.sandbox.images.internal.CacheFolder;
import dev.cordon.sandbox.images.internal.Digest;
import java.io.IOException;
import java.io.OutputStream;
import java.io.Reader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.DigestOutputStream;
import java.security.MessageDigest;
import java.time.Duration;
import java.time.Instant;
import java.util.HexFormat;
import java.util.List;
import java.util.Optional;
import java.util.Properties;
import org.jspecify.annotations.Nullable;

/** The guest's kernel and initramfs, as prepare.py leaves them. */
public record Kernel(Path folder, Properties facts, Instant preparedAt) {
  static final List<String> FILES = List.of("kernel", "initramfs");

  private static final String FORMAT = "v1";
  private static final int DAYS_UNTIL_OLD = 90;
  private static final String CURE =
      "Run \"cordon prepare\" as this user, or call prepare() on the MicroVm.";

  public static Kernel prepare(@Nullable Path cache) {
    Host.requireLinux();
    String why;
    try {
      Child script = new Child(Host.script("prepare", open(cache)));
      try {
        if (script.process.waitFor() == 0) {
          return find(cache);
        }
      } catch (InterruptedException e) {
        List<ProcessHandle> tools = script.process.descendants().toList();
        script.process.destroyForcibly();
        tools.forEach(ProcessHandle::destroyForcibly);
        Thread.currentThread().interrupt();
        throw new SandboxException(
            SandboxException.Code.INTERRUPTED,
            "The thread was interrupted while preparing the kernel.");
      }
      why = script.quotedLastWords();
    } catch (IOException e) {
      why = e.toString();
    }
    throw Host.unavailable(
        "Cannot prepare the guest's kernel: "
            + why
            + ". It needs Debian's packages, a recent \"apt-get update\" and 600 MB of room.");
  }

  /** Looks afresh, since another process may have prepared a newer one. */
  public static Kernel find(@Nullable Path cache) {
    Host.requireLinux();
    try {
      Path top = open(cache);
      if (Files.notExists(top.resolve("current"))) {
        throw Host.unavailable("There is no kernel for the guest in " + top + ". " + CURE);
      }
      Path folder = top.resolve("current").toRealPath();
      Path file = folder.resolve("kernel.properties");
      Properties facts = new Properties();
      try (Reader in = Files.newBufferedReader(file)) {
        facts.load(in);
      }
      return new Kernel(folder, facts, Files.getLastModifiedTime(file).toInstant());
    } catch (IOException e) {
      throw Host.unavailable("Cannot use the guest's kernel: " + e + ". " + CURE);
    }
  }

  static Path cache(@Nullable Path given) throws IOException {
    return given != null ? given : CacheFolder.named("CORDON_KERNEL", "kernel");
  }

  private static Path open(@Nullable Path given) throws IOException {
    return CacheFolder.open(cache(given), FORMAT);
  }

  public String release() {
    return facts.getProperty("release", "unknown");
  }

  public String description() {
    return "Linux " + release() + " and its initramfs, in " + folder;
  }

  /** Says that it should be prepared again, once it is old. */
  public Optional<String> warning(Instant now) {
    long days = Duration.between(preparedAt, now).toDays();
    return days < DAYS_UNTIL_OLD
        ? Optional.empty()
        : Optional.of(
            "%s, are %d days old and may lack security fixes. Run \"cordon prepare\" again."
                .formatted(description(), days));
  }

  /** Checks both files against the checksums that were taken when they were made. */
  public void verify() {
    for (String name : FILES) {
      MessageDigest hash = Digest.start("sha256:");
      try (OutputStream out = new DigestOutputStream(OutputStream.nullOutputStream(), hash)) {
        Files.copy(folder.resolve(name), out);
      } catch (IOException e) {
        throw Host.unavailable("Cannot read the guest's " + name + ": " + e + ". " + CURE);
      }
      if (!HexFormat.of().formatHex(hash.digest()).equals(facts.getProperty(name))) {
        throw Host.unavailable(folder.resolve(name) + " is damaged. " + CURE);
      }
    }
  }
}
