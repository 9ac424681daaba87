package dev.cordon.sandbox.docker.internal;

import com.google.common.hash.Hashing;
import com.google.common.io.ByteSource;
import com.google.common.io.MoreFiles;
import dev.cordon.sandbox.SandboxException;
import dev.cordon.sandbox.SandboxException.Code;
import dev.cordon.sandbox.core.UpstreamProxy;
import dev.cordon.sandbox.gvisor.Gvisor;
import dev.cordon.sandbox.gvisor.internal.GvisorRelease;
import dev.cordon.sandbox.gvisor.internal.LocalGvisor;
import dev.cordon.sandbox.internal.Text;
import java.io.IOException;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;

/**
 * The gVisor that runs inside containers: the application's or this machine's, or else the pinned
 * release.
 *
 * @param content a name by its files, so that another gVisor gets another volume
 */
record NestedGvisor(String content, Map<String, ByteSource> files) {
  static NestedGvisor find(
      Options options,
      String architecture,
      @Nullable UpstreamProxy proxy,
      BooleanSupplier abandoned) {
    Path runsc = options.runsc();
    if (runsc == null) {
      boolean fits =
          System.getProperty("os.arch", "").replace("aarch64", "arm64").equals(architecture);
      runsc =
          fits && new LocalGvisor().absence().isEmpty()
              ? Gvisor.local().runsc()
              : GvisorRelease.pinned(options.gvisorMirror()).runsc(architecture, proxy, abandoned);
    }
    try {
      Map<String, ByteSource> files = list(runsc);
      StringBuilder sums = new StringBuilder();
      for (Map.Entry<String, ByteSource> file : files.entrySet()) {
        sums.append(file.getKey()).append(file.getValue().hash(Hashing.sha256()));
      }
      return new NestedGvisor("gvisor-" + Text.sha256(sums.toString()).substring(0, 16), files);
    } catch (IOException e) {
      throw new SandboxException(
          Code.BACKEND_UNAVAILABLE,
          "Cannot read gVisor: " + Text.printable(e.toString()) + ". Check the path of runsc.");
    }
  }

  private static Map<String, ByteSource> list(Path runsc) throws IOException {
    Map<String, ByteSource> files = new TreeMap<>(Map.of("runsc", MoreFiles.asByteSource(runsc)));
    Path helpers = runsc.toRealPath().resolveSibling("gvisor-bin");
    if (Files.isDirectory(helpers)) {
      files.put("gvisor-bin/", ByteSource.empty());
      try (DirectoryStream<Path> all = Files.newDirectoryStream(helpers)) {
        all.forEach(
            each -> files.put("gvisor-bin/" + each.getFileName(), MoreFiles.asByteSource(each)));
      }
    }
    return files;
  }
}
