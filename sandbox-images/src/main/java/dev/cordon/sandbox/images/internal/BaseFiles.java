package dev.cordon.sandbox.images.internal;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * The folders and files that every sandbox's root has. They are stored with each cached image, so a
 * change here needs a new {@link Cache#FORMAT}.
 */
public final class BaseFiles {
  /** Where runsc or the supervisor mounts something. */
  private static final List<String> MOUNT_POINTS =
      List.of(
          "proc",
          "sys",
          "dev",
          "tmp",
          "var/tmp",
          "workspace",
          "home/sandbox",
          "run/cordon",
          "run/disk",
          "run/host");

  /** Files of /etc that belong to the sandbox, whatever the image holds. */
  private static final Map<String, String> NETWORK =
      Map.of(
          "hosts",
          "127.0.0.1 localhost sandbox\n::1 localhost\n",
          "hostname",
          "sandbox\n",
          // No question is lost on the way, so a late answer only means a busy host.
          "resolv.conf",
          "nameserver 127.0.0.53\noptions timeout:30 attempts:4\n",
          "nsswitch.conf",
          "passwd: files\ngroup: files\nhosts: files dns\n");

  private static final String BUNDLE = "/run/cordon/ca-bundle.pem";
  private static final String KEY_STORE = "/run/cordon/ca-bundle.jks";

  private final Tree tree;

  /** Adds to a tree what the host's image and OCI images have alike. */
  public BaseFiles(Tree tree) throws IOException {
    this.tree = tree;
    // The supervisor's own folders must be where it thinks they are.
    folder("run");
    for (String name : MOUNT_POINTS) {
      folder(name);
    }
    for (Map.Entry<String, String> file : NETWORK.entrySet()) {
      write("etc/" + file.getKey(), file.getValue());
    }
    link("etc/mtab", Path.of("/proc/self/mounts"));
    link("etc/chromium/policies/managed/cordon.json", Path.of("/run/cordon/chromium.json"));
    link("etc/ssl/certs/ca-certificates.crt", Path.of(BUNDLE));
    link("etc/ssl/certs/java/cacerts", Path.of(KEY_STORE));
  }

  /** Completes an OCI image. */
  static void addTo(Tree tree, @Nullable Path python) throws IOException {
    BaseFiles root = new BaseFiles(tree);
    root.addAccounts(
        "etc/passwd",
        "root:x:0:0:root:/root:/bin/sh",
        ":x:1000:1000:sandbox:/home/sandbox:/bin/sh");
    root.addAccounts("etc/group", "root:x:0:", ":x:1000:");
    // Where Alpine, and Red Hat and its kin, keep the same.
    for (String name : List.of("etc/ssl/cert.pem", "etc/pki/tls/certs/ca-bundle.crt")) {
      if (tree.file(Tree.ROOT.resolve(name)).isPresent()) {
        root.link(name, Path.of(BUNDLE));
      }
    }
    if (python != null) {
      root.link("opt/cordon/bin/python", python);
      root.link("opt/cordon/bin/python3", python);
    }
  }

  /** Adds root and the workload, unless the image has names for their ids. */
  private void addAccounts(String name, String root, String workload) throws IOException {
    List<String> lines = new ArrayList<>();
    Optional<Path> file = tree.file(Tree.ROOT.resolve(name));
    if (file.isPresent()) {
      if (Files.size(tree.onHost(file.get())) > 4 << 20) {
        throw new BadImage("Its /" + name + " is over 4 MiB.");
      }
      Files.readString(tree.onHost(file.get()), ISO_8859_1).lines().forEach(lines::add);
    }
    if (lines.stream().noneMatch(line -> line.matches("(?s)[^:]*:[^:]*:0:.*"))) {
      lines.add(root);
    }
    if (lines.stream().noneMatch(line -> line.matches("(?s)[^:]*:[^:]*:1000:.*"))) {
      boolean taken = lines.stream().anyMatch(line -> line.startsWith("sandbox:"));
      lines.add((taken ? "cordon" : "sandbox") + workload);
    }
    write(name, String.join("\n", lines) + "\n");
  }

  public void folder(String name) throws IOException {
    tree.makeFolder(tree.place(Tree.ROOT.resolve(name)), () -> {});
  }

  public void write(String name, String content) throws IOException {
    Path file = Files.writeString(vacate(name), content, ISO_8859_1, StandardOpenOption.CREATE_NEW);
    Files.setPosixFilePermissions(file, Tree.READABLE);
  }

  public void link(String name, Path target) throws IOException {
    Files.createSymbolicLink(vacate(name), target);
  }

  private Path vacate(String name) throws IOException {
    return tree.vacate(tree.place(Tree.ROOT.resolve(name)), () -> {});
  }
}
