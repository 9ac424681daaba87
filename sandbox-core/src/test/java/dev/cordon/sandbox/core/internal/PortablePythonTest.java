package dev.cordon.sandbox.core.internal;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class PortablePythonTest {
  private static final Pattern IMPORT =
      Pattern.compile("(?m)^(?<!TYPE_CHECKING:\n) *(?:import (\\w+)|from (\\w+) import)");
  // Every Python has loaded these before it packs itself, some as parts of others.
  private static final Set<String> ALWAYS =
      Set.of("os", "sys", "marshal", "_signal", "_socket", "_collections_abc", "_thread");

  @Test
  void itHasEveryModuleThatTheSupervisorImports() throws IOException {
    Set<String> imported = new TreeSet<>();
    Set<String> own = new TreeSet<>(ALWAYS);
    for (String folder : List.of("guest", "shared")) {
      try (Stream<Path> files = Files.list(Path.of("src/main/python", folder))) {
        for (Path file : files.filter(each -> each.toString().endsWith(".py")).toList()) {
          own.add(file.getFileName().toString().replace(".py", ""));
          IMPORT
              .matcher(Files.readString(file))
              .results()
              .forEach(found -> imported.add(found.group(found.group(1) == null ? 2 : 1)));
        }
      }
    }
    imported.removeAll(own);
    assertThat(imported)
        .contains("_ctypes")
        .isSubsetOf(PortablePython.PACKER.split("\"\"\"", -1)[3].split("\\s+"));
  }
}
