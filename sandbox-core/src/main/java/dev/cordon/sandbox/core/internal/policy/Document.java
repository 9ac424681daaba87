package dev.cordon.sandbox.core.internal.policy;

import dev.cordon.sandbox.SandboxException;
import java.nio.file.Path;
import java.util.List;
import java.util.Locale;

/** Opens a file of either format, as far as its top-level keys. */
final class Document {
  private Document() {}

  static Section open(Path file, String name, List<String> keys) {
    return open(file, SourceText.read(file), name, keys);
  }

  static Section open(Path file, String text, String name, List<String> keys) {
    Node root = parse(file, text);
    // An empty file is more often a failed save than a wish for the defaults.
    root.place()
        .require(
            !(root instanceof Node.Missing),
            "The file is empty. For no network and the default limits, give it the key"
                + " \"version\" with the value 1.");
    Value document = new Value(name, root);
    // The version goes first: a newer file's unknown keys are not what is wrong with it.
    for (Node.Entry entry : document.entries()) {
      if (entry.key().equals("version")) {
        checkVersion(new Value("version", entry.value()));
      }
    }
    return new Section(document, keys);
  }

  private static Node parse(Path file, String text) {
    String name = file.toString().toLowerCase(Locale.ROOT);
    if (name.endsWith(".json")) {
      return JsonTree.parse(file, text);
    }
    if (!text.stripLeading().startsWith("{")) {
      return YamlTree.parse(file, text);
    }
    // YAML takes most JSON, but not the kind that is indented with tabs.
    try {
      return JsonTree.parse(file, text);
    } catch (SandboxException notJson) {
      return YamlTree.parse(file, text);
    }
  }

  private static void checkVersion(Value version) {
    String text = version.text();
    if (!text.matches("1(\\.0)?")) {
      throw version
          .place()
          .refusal(
              text.matches("[1-9][0-9]{0,3}(\\.[0-9]{1,4})?")
                  ? "This Cordon reads version 1, and the file is version "
                      + text
                      + ". Upgrade Cordon, or write the file in version 1."
                  : "The version must be the number 1. Write that, or remove the key.");
    }
  }
}
