package dev.cordon.sandbox.gvisor.internal;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import dev.cordon.sandbox.SandboxException;
import dev.cordon.sandbox.SandboxException.Code;
import dev.cordon.sandbox.core.UpstreamProxy;
import dev.cordon.sandbox.core.internal.RawPaths;
import dev.cordon.sandbox.core.internal.http.Downloads;
import dev.cordon.sandbox.core.internal.http.Exchange;
import dev.cordon.sandbox.core.internal.http.Http;
import dev.cordon.sandbox.core.internal.http.Proxies;
import dev.cordon.sandbox.images.internal.CacheFolder;
import dev.cordon.sandbox.images.internal.Cancellation;
import dev.cordon.sandbox.images.internal.Digest;
import dev.cordon.sandbox.images.internal.Programs;
import dev.cordon.sandbox.images.internal.Resuming;
import dev.cordon.sandbox.internal.Require;
import dev.cordon.sandbox.internal.Text;
import java.io.BufferedInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.net.URI;
import java.net.URISyntaxException;
import java.net.http.HttpRequest;
import java.nio.channels.FileChannel;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.StandardOpenOption;
import java.security.MessageDigest;
import java.time.Duration;
import java.time.Instant;
import java.util.HexFormat;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.BooleanSupplier;
import java.util.stream.Stream;
import org.apache.commons.compress.compressors.bzip2.BZip2CompressorInputStream;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * One of gVisor's official releases, which is downloaded once and then taken from a cache. This
 * works on any system. docs/setup.md has the layouts of the site and the cache.
 *
 * <p>Each JVM works in a draft of its own, which becomes the release by one rename. So a release is
 * there whole or not at all, and JVMs need no lock between them.
 *
 * @param sha512 null to take the checksum that the site publishes
 * @param mirror null for {@code $CORDON_GVISOR_MIRROR}, or else the official site
 * @param cache null for {@code $CORDON_GVISOR_CACHE}, or else the user's own
 */
public record GvisorRelease(
    String name, @Nullable String sha512, @Nullable URI mirror, @Nullable Path cache) {
  /** A tag of gVisor's repository, less its "release-". */
  public static final String PINNED = "20260817.0";

  private static final Logger LOG = LoggerFactory.getLogger(GvisorRelease.class);
  private static final String OFFICIAL = "https://storage.googleapis.com/gvisor/releases/release";
  private static final Map<String, String> MACHINES = Map.of("amd64", "x86_64", "arm64", "aarch64");
  private static final long MOST_BYTES = 1L << 30;
  private static final int MOST_REDIRECTS = 5;
  private static final ReentrantLock ONE_DOWNLOAD = new ReentrantLock();

  public GvisorRelease {
    Require.that(
        name.matches("20[0-9]{6}\\.[0-9]{1,3}"), "Name a release of gVisor as in " + PINNED + ".");
    Require.that(
        sha512 == null || sha512.matches("\\p{XDigit}{128}"), "A SHA-512 has 128 hex digits.");
    sha512 = sha512 == null ? null : sha512.toLowerCase(Locale.ROOT);
    mirror = mirror == null ? null : site(mirror.toString());
  }

  /** Returns the release that this version of Cordon pins. */
  public static GvisorRelease pinned(@Nullable URI mirror) {
    return new GvisorRelease(PINNED, null, mirror, null);
  }

  /** Returns this release's runsc for the JVM's processor. */
  public Path runsc(@Nullable UpstreamProxy proxy, BooleanSupplier abandoned) {
    return runsc(System.getProperty("os.arch", "").replace("aarch64", "arm64"), proxy, abandoned);
  }

  /** Returns the runsc for amd64 or arm64, which has {@code gvisor-bin} beside it. */
  public Path runsc(String architecture, @Nullable UpstreamProxy proxy, BooleanSupplier abandoned) {
    String machine = MACHINES.get(architecture);
    if (machine == null) {
      throw Prerequisites.unavailable(
          "gVisor is released for amd64 and arm64, and not for " + Text.quote(architecture) + ".");
    }
    Cancellation wanted = new Cancellation(abandoned);
    try {
      Path top =
          CacheFolder.open(
              cache != null ? cache : CacheFolder.named("CORDON_GVISOR_CACHE", "gvisor"), "v1");
      // What was checked against a site's word does not pass for what the caller has pinned.
      Path folder =
          top.resolve(name + "-" + machine + (sha512 == null ? "" : "-" + sha512.substring(0, 32)));
      while (!isWhole(folder)) {
        if (!ONE_DOWNLOAD.tryLock()) {
          wanted.pause(100);
          continue;
        }
        try (Downloads web = new Downloads(new Proxies(proxy), List.of())) {
          install(web, archive(machine), top, folder, wanted);
        } finally {
          ONE_DOWNLOAD.unlock();
        }
      }
      return folder.resolve("runsc");
    } catch (IOException e) {
      wanted.check();
      throw new SandboxException(
          Code.BACKEND_UNAVAILABLE,
          "Cannot download gVisor %s: %s. Check the network, the mirror (CORDON_GVISOR_MIRROR) and the cache (CORDON_GVISOR_CACHE)."
              .formatted(
                  name,
                  Text.printable(e.getClass() == IOException.class ? "" + e.getMessage() : "" + e)),
          e);
    }
  }

  private static boolean isWhole(Path folder) {
    return Files.isRegularFile(folder.resolve("runsc"))
        && Files.isDirectory(folder.resolve("gvisor-bin"));
  }

  private URI archive(String machine) {
    String named = Objects.requireNonNullElse(System.getenv("CORDON_GVISOR_MIRROR"), "");
    URI site = mirror != null ? mirror : site(named.isEmpty() ? OFFICIAL : named);
    return URI.create(site + "/" + name + "/" + machine + "/gvisor.tar.bz2");
  }

  /** Returns a mirror in its normal form, or refuses it. */
  public static URI site(String text) {
    try {
      URI site = new URI(text.replaceFirst("(?<!/)(/latest)?/?$", ""));
      if (Http.isPlain(site) && site.getRawQuery() == null && Downloads.isSafe(site, site)) {
        return site;
      }
    } catch (URISyntaxException e) {
      // Its message is left out, since it could quote a password.
    }
    throw Require.invalid(
        "Write a mirror of gVisor as https://mirror.example.com/gvisor, with no login or query."
            + " Plain HTTP serves only on loopback.");
  }

  private void install(Downloads web, URI archive, Path top, Path folder, Cancellation wanted)
      throws IOException {
    sweep(top);
    LOG.info("Downloading {}", archive);
    Path draft = Files.createTempDirectory(top, "draft-");
    try {
      String expected = sha512 != null ? sha512 : published(web, archive, wanted);
      Path packed = draft.resolve("archive");
      if (!save(body(web, archive, wanted), packed, wanted).equalsIgnoreCase(expected)) {
        throw new IOException(
            archive
                + " does not match the "
                + (sha512 == null ? "published" : "given")
                + " SHA-512");
      }
      Path built = Files.createDirectory(draft.resolve("gvisor"));
      try (InputStream in = new BufferedInputStream(Files.newInputStream(packed))) {
        Programs.unpack(new BZip2CompressorInputStream(in, true), built, MOST_BYTES, wanted);
      }
      if (!isWhole(built)) {
        throw new IOException(archive + " lacks runsc or gvisor-bin");
      }
      adopt(built, folder);
    } finally {
      RawPaths.delete(draft);
    }
  }

  private static void adopt(Path built, Path folder) throws IOException {
    // Or a power cut could keep the rename and lose the files.
    try (Stream<Path> all = Files.walk(built)) {
      for (Path file : all.filter(Files::isRegularFile).toList()) {
        try (FileChannel channel = FileChannel.open(file, StandardOpenOption.WRITE)) {
          channel.force(true);
        }
      }
    }
    try {
      if (Files.exists(folder) && !isWhole(folder)) {
        Files.move(folder, built.resolveSibling("damaged"));
      }
      Files.move(built, folder, StandardCopyOption.ATOMIC_MOVE);
    } catch (IOException e) {
      // Another JVM may have been first.
      if (!isWhole(folder)) {
        throw e;
      }
    }
  }

  /** Deletes the drafts of JVMs that were killed. */
  private static void sweep(Path top) {
    Instant old = Instant.now().minus(Duration.ofDays(1));
    try (DirectoryStream<Path> drafts = Files.newDirectoryStream(top, "draft-*")) {
      for (Path draft : drafts) {
        if (Files.getLastModifiedTime(draft).toInstant().isBefore(old)) {
          RawPaths.delete(draft);
        }
      }
    } catch (IOException e) {
      LOG.debug("Cannot clear the drafts in {}", top, e);
    }
  }

  private static String published(Downloads web, URI archive, Cancellation wanted)
      throws IOException {
    try (InputStream in = body(web, URI.create(archive + ".sha512"), wanted)) {
      String sum = new String(in.readNBytes(129), ISO_8859_1).strip();
      if (!sum.matches("\\p{XDigit}{128}")) {
        throw new IOException(archive + ".sha512 holds no checksum");
      }
      return sum;
    }
  }

  /** Returns the SHA-512 of what it has saved. */
  private static String save(InputStream body, Path file, Cancellation wanted) throws IOException {
    MessageDigest hash = Digest.start("sha512:");
    byte[] buffer = new byte[64 << 10];
    try (body;
        OutputStream out = Files.newOutputStream(file)) {
      long size = 0;
      for (int count = body.read(buffer); count >= 0; count = body.read(buffer)) {
        wanted.check();
        size += count;
        if (size > MOST_BYTES) {
          throw new IOException("The archive is over " + Text.size(MOST_BYTES));
        }
        hash.update(buffer, 0, count);
        out.write(buffer, 0, count);
      }
    }
    return HexFormat.of().formatHex(hash.digest());
  }

  private static InputStream body(Downloads web, URI file, Cancellation wanted) {
    return new Resuming(headers -> get(web, file, headers, wanted), wanted);
  }

  /** Throws an IOException for what is worth another try. */
  private static Exchange get(
      Downloads web, URI file, Map<String, String> headers, Cancellation wanted)
      throws IOException {
    URI address = file;
    for (int redirects = 0; ; redirects++) {
      HttpRequest.Builder request = HttpRequest.newBuilder(address);
      headers.forEach(request::header);
      Exchange answer;
      try {
        answer = web.start(request.build(), wanted);
      } catch (IOException e) {
        throw new IOException(file + " cannot be reached" + web.via(address) + " (" + e + ")", e);
      }
      if (answer.status() == 200 || answer.status() == 206) {
        return answer;
      }
      answer.close();
      String said = file + " answered " + answer.status();
      if (answer.status() == 429 || answer.status() >= 500) {
        throw new IOException(said);
      } else if (answer.status() / 100 != 3) {
        throw Prerequisites.unavailable(said + ". Check the release, and that the mirror has it.");
      }
      address = redirect(address, answer);
      if (address == null || !Downloads.isSafe(file, address) || redirects == MOST_REDIRECTS) {
        throw Prerequisites.unavailable(
            said + ", and leads in circles or away from https. Check the mirror.");
      }
    }
  }

  private static @Nullable URI redirect(URI from, Exchange answer) {
    try {
      return answer
          .headers()
          .firstValue("Location")
          .map(from::resolve)
          .filter(Http::isPlain)
          .orElse(null);
    } catch (IllegalArgumentException malformed) {
      return null;
    }
  }
}
