package dev.cordon.sandbox.wasm.internal;

import static java.nio.file.LinkOption.NOFOLLOW_LINKS;

import dev.cordon.sandbox.SandboxException;
import dev.cordon.sandbox.core.internal.RawPaths;
import java.io.BufferedOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.net.JarURLConnection;
import java.net.URI;
import java.net.URL;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.UserPrincipal;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.jar.JarEntry;
import java.util.jar.JarFile;
import java.util.jar.JarOutputStream;
import java.util.zip.Deflater;
import org.jspecify.annotations.Nullable;
import org.slf4j.LoggerFactory;

/**
 * Finds the libraries that a sandbox's JVM needs, and nothing else of the application's. One that
 * lies inside another archive, as under Spring Boot, is copied out to a private folder.
 */
final class ClassPath {
  // A class of each library. They are looked up and never loaded.
  private static final List<String> LANDMARKS =
      List.of(
          "dev.cordon.sandbox.wasm.internal.guest.Supervisor",
          "dev.cordon.sandbox.core.Backend",
          "dev.cordon.sandbox.SandboxSpec",
          "run.endive.runtime.Instance",
          "run.endive.wasm.Parser",
          "run.endive.wasi.WasiPreview1",
          "run.endive.log.Logger",
          "run.endive.compiler.MachineFactoryCompiler",
          "org.objectweb.asm.ClassWriter",
          "org.objectweb.asm.commons.InstructionAdapter",
          "org.objectweb.asm.tree.ClassNode",
          "org.objectweb.asm.tree.analysis.Analyzer",
          "org.objectweb.asm.util.CheckClassAdapter",
          "io.roastedroot.zerofs.ZeroFs",
          "io.roastedroot.quickjs4j.core.JavyPluginModule",
          "io.trino.wasm.python.PythonMachine",
          "io.netty.util.ReferenceCounted",
          "io.netty.buffer.ByteBuf",
          "io.netty.channel.Channel",
          "io.netty.resolver.AddressResolver",
          "io.netty.handler.codec.ByteToMessageDecoder",
          "io.netty.handler.codec.http.HttpResponse");

  private final ClassLoader loader;
  private @Nullable List<Path> entries;
  private @Nullable Path copies;
  private @Nullable UserPrincipal owner;

  ClassPath(ClassLoader loader) {
    this.loader = loader;
  }

  synchronized List<Path> get() {
    if (entries == null
        || (copies != null && !(isOwn(copies) && entries.stream().allMatch(Files::exists)))) {
      close();
      Map<String, Path> found = new LinkedHashMap<>();
      for (String name : LANDMARKS) {
        String resource = name.replace('.', '/') + ".class";
        URL url = loader.getResource(resource);
        if (url == null) {
          throw unavailable(
              "The class "
                  + name
                  + " is missing. Keep the dependencies of sandbox-wasm, under their own names.");
        }
        String text = url.toString();
        String root = text.substring(0, Math.max(0, text.length() - resource.length()));
        try {
          if (!found.containsKey(root)) {
            found.put(root, locate(root, url));
          }
        } catch (IOException | IllegalArgumentException e) {
          throw unavailable(
              "It cannot be given " + url + ": " + e.getMessage() + ". Unpack the application.");
        }
      }
      entries = List.copyOf(found.values());
    }
    return entries;
  }

  /**
   * A cleaner of the temporary folder may have taken the copies. Any user can read their names in
   * the list of processes, and could then put other code there.
   */
  private boolean isOwn(Path folder) {
    try {
      return Files.isDirectory(folder, NOFOLLOW_LINKS)
          && Files.getOwner(folder, NOFOLLOW_LINKS).equals(owner);
    } catch (IOException e) {
      return false;
    }
  }

  private Path locate(String root, URL member) throws IOException {
    if (root.startsWith("file:")) {
      return Path.of(URI.create(root));
    }
    if (root.startsWith("jar:file:") && root.indexOf("!/") == root.length() - 2) {
      return Path.of(URI.create(root.substring("jar:".length(), root.length() - 2)));
    }
    if (member.openConnection() instanceof JarURLConnection connection) {
      // The archive is shared with the class loader, so it is not closed here.
      return copy(connection.getJarFile());
    }
    throw new IOException("it is neither a file nor in a jar");
  }

  private Path copy(JarFile jar) throws IOException {
    if (copies == null) {
      copies = Files.createTempDirectory("cordon-wasm-");
      owner = Files.getOwner(copies);
    }
    Path copy = Files.createTempFile(copies, "library-", ".jar");
    try (JarOutputStream out =
        new JarOutputStream(new BufferedOutputStream(Files.newOutputStream(copy)))) {
      out.setLevel(Deflater.NO_COMPRESSION);
      for (JarEntry entry : Collections.list(jar.entries())) {
        out.putNextEntry(new JarEntry(entry.getName()));
        try (InputStream in = jar.getInputStream(entry)) {
          in.transferTo(out);
        }
      }
    }
    return copy;
  }

  private static SandboxException unavailable(String why) {
    return new SandboxException(
        SandboxException.Code.BACKEND_UNAVAILABLE,
        "WebAssembly runs in a second JVM, which needs its libraries. " + why);
  }

  synchronized void close() {
    try {
      if (copies != null && isOwn(copies)) {
        RawPaths.delete(copies);
      }
    } catch (IOException e) {
      LoggerFactory.getLogger(ClassPath.class)
          .warn("The copies of libraries in {} could not be removed", copies, e);
    }
    copies = null;
    entries = null;
  }
}
