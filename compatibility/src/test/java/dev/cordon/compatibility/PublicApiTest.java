package dev.cordon.compatibility;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.ObjectMapper;
import japicmp.cmp.JApiCmpArchive;
import japicmp.cmp.JarArchiveComparator;
import japicmp.cmp.JarArchiveComparatorOptions;
import japicmp.model.AccessModifier;
import japicmp.model.JApiClass;
import japicmp.model.JApiCompatibility;
import japicmp.model.JApiCompatibilityChange;
import japicmp.model.JApiHasAccessModifier;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.spi.ToolProvider;
import java.util.stream.Collectors;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** A program that was written against the release still compiles, and still links. */
class PublicApiTest {
  // The first name before a bracket after such a comment is the member's.
  private static final Pattern HIDDEN = Pattern.compile("(?s)@hidden.*?\\*/[^(]*?(\\w+)\\(");

  @TempDir Path jars;

  static List<String> modules() throws IOException {
    return Pattern.compile("<module>((?:integrations/)?sandbox-(?!bom)[^<]*)")
        .matcher(Files.readString(Release.FOLDER.resolve("pom.xml")))
        .results()
        .map(match -> match.group(1))
        .toList();
  }

  @ParameterizedTest
  @MethodSource("modules")
  void nothingPublicIsRemovedOrChanged(String module) throws IOException {
    JarArchiveComparatorOptions options = new JarArchiveComparatorOptions();
    options.setAccessModifier(AccessModifier.PROTECTED);
    options.getIgnoreMissingClasses().setIgnoreAllMissingClasses(true);
    // Supertypes in Cordon's other modules must be those of the same side.
    options.setClassPathMode(JarArchiveComparatorOptions.ClassPathMode.TWO_SEPARATE_CLASSPATHS);
    for (String each : modules()) {
      options.getOldClassPath().add(Release.FOLDER.resolve(each + "/target/classes").toString());
      options.getNewClassPath().add("../" + each + "/target/classes");
    }
    List<JApiClass> types =
        new JarArchiveComparator(options)
            .compare(jar(Release.FOLDER.resolve(module), "old"), jar(Path.of("..", module), "new"));
    // Only the command has no public type.
    assertThat(types.isEmpty()).isEqualTo(module.equals("sandbox-cli"));

    List<String> breaks = new ArrayList<>();
    for (JApiClass type : types) {
      String name = type.getFullyQualifiedName();
      if (type.getOldClass().isEmpty() || name.contains(".internal.") || !isPublic(type)) {
        continue;
      }
      Set<String> hidden = hidden(module, name);
      note(name, type, breaks);
      note(name + "'s superclass", type.getSuperclass(), breaks);
      type.getInterfaces().stream()
          .filter(each -> !each.getFullyQualifiedName().contains(".internal."))
          .forEach(
              each -> note(name + " implements " + each.getFullyQualifiedName(), each, breaks));
      type.getFields().forEach(field -> note(name + "." + field.getName(), field, breaks));
      // japicmp also reports those that only their own package could call.
      type.getConstructors().stream()
          .filter(each -> each.getOldConstructor().isEmpty() || isPublic(each))
          .forEach(each -> note("new " + name, each, breaks));
      type.getMethods().stream()
          .filter(method -> !hidden.contains(method.getName()))
          .forEach(method -> note(name + "#" + method.getName(), method, breaks));
    }
    assertThat(breaks).isEmpty();
  }

  private static boolean isPublic(JApiHasAccessModifier part) {
    AccessModifier before = part.getAccessModifier().getOldModifier().orElseThrow();
    return before == AccessModifier.PUBLIC || before == AccessModifier.PROTECTED;
  }

  private static void note(String subject, JApiCompatibility part, List<String> breaks) {
    for (JApiCompatibilityChange change : part.getCompatibilityChanges()) {
      if (!change.isBinaryCompatible() || !change.isSourceCompatible()) {
        breaks.add(subject + ": " + change.getType());
      }
    }
  }

  /** Names the methods that the release's own Javadoc leaves out. */
  private static Set<String> hidden(String module, String type) throws IOException {
    String file = type.replaceFirst("\\$.*", "").replace('.', '/') + ".java";
    return HIDDEN
        .matcher(Files.readString(Release.FOLDER.resolve(module + "/src/main/java/" + file)))
        .results()
        .map(match -> match.group(1))
        .collect(Collectors.toSet());
  }

  private JApiCmpArchive jar(Path module, String version) {
    Path jar = jars.resolve(version + ".jar");
    assertThat(
            ToolProvider.findFirst("jar")
                .orElseThrow()
                .run(
                    System.out,
                    System.err,
                    "cf0",
                    jar.toString(),
                    "-C",
                    module + "/target/classes",
                    "."))
        .as("%s has been compiled", module)
        .isZero();
    return new JApiCmpArchive(jar.toFile(), version);
  }

  @Test
  void noSpringBootPropertyIsRemoved() throws IOException {
    assertThat(properties(Path.of(".."))).containsAll(properties(Release.FOLDER)).isNotEmpty();
  }

  private static List<String> properties(Path tree) throws IOException {
    String starter = "integrations/sandbox-spring-boot-starter/src/main/resources/META-INF/";
    return new ObjectMapper()
        .readTree(tree.resolve(starter + "spring-configuration-metadata.json").toFile())
        .get("properties")
        .findValuesAsText("name");
  }
}
