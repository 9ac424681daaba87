package dev.cordon.sandbox.wasm.internal;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.net.JarURLConnection;
import java.net.MalformedURLException;
import java.net.URL;
import java.net.URLConnection;
import java.net.URLStreamHandler;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.jar.JarEntry;
import java.util.jar.JarFile;
import java.util.jar.JarOutputStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class ClassPathTest {
  @Test
  void copiesAreKeptUntilTheirFolderIsNoLongerTheOneThatWasMade(@TempDir Path other)
      throws IOException {
    Path library = other.resolve("library.jar");
    try (JarOutputStream out = new JarOutputStream(Files.newOutputStream(library))) {
      out.putNextEntry(new JarEntry("empty"));
    }
    try (JarFile jar = new JarFile(library.toFile())) {
      ClassPath classPath = new ClassPath(nesting(jar));
      Path first = classPath.get().get(0);
      assertThat(classPath.get()).containsExactly(first);

      Path folder = first.getParent();
      Files.move(first, other.resolve(first.getFileName()));
      Files.delete(folder);
      Files.createSymbolicLink(folder, other);
      try {
        assertThat(classPath.get().get(0)).isRegularFile().isNotEqualTo(first);
      } finally {
        classPath.close();
        Files.deleteIfExists(folder);
      }
    }
  }

  /** Returns a loader that has every class in a jar inside another archive. */
  @SuppressWarnings("deprecation") // URL.of needs Java 20.
  private static ClassLoader nesting(JarFile jar) {
    URLStreamHandler handler =
        new URLStreamHandler() {
          @Override
          protected URLConnection openConnection(URL url) throws IOException {
            return new JarURLConnection(url) {
              @Override
              public JarFile getJarFile() {
                return jar;
              }

              @Override
              public void connect() {}
            };
          }
        };
    return new ClassLoader() {
      @Override
      public URL getResource(String name) {
        try {
          return new URL(null, "jar:file:/app.jar!/library.jar!/" + name, handler);
        } catch (MalformedURLException e) {
          throw new IllegalArgumentException(e);
        }
      }
    };
  }
}
