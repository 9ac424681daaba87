package dev.cordon.sandbox.images.internal;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import dev.cordon.sandbox.core.internal.RawPaths;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** Finds the interpreter that is to run the supervisor, without running anything of the image. */
final class PythonSearch {
  private static final String USUAL = "/usr/local/bin:/usr/bin:/bin";
  private static final Pattern VERSIONED = Pattern.compile("python([0-9])\\.([0-9]{1,3})[a-z]?");
  private static final int OLDEST_MINOR = 9;
  private static final int NEWEST_MINOR = 30;

  private final Tree tree;

  PythonSearch(Tree tree) {
    this.tree = tree;
  }

  /** Returns the program itself, not a link to it, so that no virtual environment applies. */
  Optional<Path> find(List<String> env) throws IOException {
    String path =
        env.stream().filter(each -> each.startsWith("PATH=")).reduce("PATH=", (a, b) -> b);
    List<String> folders =
        Stream.of((path.substring("PATH=".length()) + ":" + USUAL).split(":", -1))
            .filter(folder -> folder.startsWith("/"))
            .distinct()
            .limit(100)
            .toList();
    List<String> names = new ArrayList<>(List.of("python3", "python"));
    for (int minor = NEWEST_MINOR; minor >= OLDEST_MINOR; minor--) {
      names.add("python3." + minor);
    }
    for (String name : names) {
      for (String folder : folders) {
        Optional<Path> program = tree.file(RawPaths.of(folder + "/" + name));
        if (program.isPresent() && serves(program.get())) {
          return program;
        }
      }
    }
    return Optional.empty();
  }

  private boolean serves(Path program) throws IOException {
    Matcher version = VERSIONED.matcher(String.valueOf(program.getFileName()));
    // A name with no version passes here, and the program is asked when it starts.
    if (version.matches()
        && (!version.group(1).equals("3") || Integer.parseInt(version.group(2)) < OLDEST_MINOR)) {

      return false;
    }
    try (InputStream in = Files.newInputStream(tree.onHost(program))) {
      return new String(in.readNBytes(4), ISO_8859_1).equals("\177ELF");
    }
  }
}
