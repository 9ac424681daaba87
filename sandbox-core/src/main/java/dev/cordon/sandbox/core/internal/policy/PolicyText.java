package dev.cordon.sandbox.core.internal.policy;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.core.io.JsonStringEncoder;
import dev.cordon.sandbox.SandboxException;
import dev.cordon.sandbox.SandboxSpec;
import dev.cordon.sandbox.internal.Require;
import dev.cordon.sandbox.internal.Text;
import java.io.StringReader;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.yaml.snakeyaml.DumperOptions.FlowStyle;
import org.yaml.snakeyaml.Yaml;
import org.yaml.snakeyaml.error.Mark;
import org.yaml.snakeyaml.error.YAMLException;
import org.yaml.snakeyaml.nodes.MappingNode;
import org.yaml.snakeyaml.nodes.Node;
import org.yaml.snakeyaml.nodes.NodeTuple;
import org.yaml.snakeyaml.nodes.ScalarNode;
import org.yaml.snakeyaml.nodes.SequenceNode;

/**
 * A policy as its author wrote it, to which rules can be added with all else left in place. The
 * parser says where each part stands, in JSON too, and every result is read back and compared.
 */
public final class PolicyText {
  private static final int LONGEST_COMMENT = 400;

  private record Edit(int from, int to, String text) {}

  private final Path source;
  private final Path target;
  private final byte[] saved;
  private final String text;

  private PolicyText(Path source, Path target, byte[] saved) {
    this.source = source;
    this.target = target;
    this.saved = saved;
    String read = SourceText.decode(source, saved);
    boolean braces = read.stripLeading().startsWith("{");
    // JSON may escape a slash and be indented with tabs, neither of which SnakeYAML takes.
    String plain = braces ? read.replaceAll("(\\\\\\\\)|\\\\(/)", "$1$2") : read;
    text = braces && endsIn(target, "ya?ml") ? plain.replace('\t', ' ') : plain;
    Require.that(
        braces || !endsIn(target, "json"),
        "%s is YAML, and would lose its comments as JSON. Write it to a file that ends in .yaml."
            .formatted(Text.quote(source.toString())));
  }

  /** Reads a policy that is to be saved at the target. */
  public static PolicyText read(Path source, Path target) {
    return new PolicyText(source, target, SourceText.bytes(source));
  }

  public static PolicyText empty(Path target) {
    String text = endsIn(target, "json") ? "{\n  \"version\": 1\n}\n" : "version: 1\n";
    return new PolicyText(target, target, text.getBytes(UTF_8));
  }

  private static boolean endsIn(Path file, String extension) {
    return file.toString().toLowerCase(Locale.ROOT).matches("(?s).*\\." + extension);
  }

  /** Returns the file as it was read. */
  public byte[] original() {
    return saved.clone();
  }

  /** Returns whether it can have comments, which JSON cannot. */
  public boolean takesComments() {
    return !text.stripLeading().startsWith("{") || endsIn(target, "ya?ml");
  }

  /** Returns the target's bytes: the policy with these rules, and at its end these comments. */
  public byte[] with(List<String> rules, List<String> comments) {
    SandboxSpec wanted =
        SpecFormat.read(source, SourceText.decode(source, saved))
            .agent("any")
            .allow(rules.toArray(String[]::new))
            .build();
    String why = "it would say something else.";
    try {
      String result = edited(rules) + (takesComments() ? commentLines(comments) : "");
      byte[] bytes = SourceText.encodeLike(saved, result);
      if (SpecFormat.read(target, SourceText.decode(target, bytes))
          .agent("any")
          .build()
          .equals(wanted)) {
        return bytes;
      }
    } catch (SandboxException e) {
      why = String.valueOf(e.getMessage());
    } catch (YAMLException e) {
      why = "its layout could not be followed.";
    }
    throw Require.invalid(
        "Cannot add rules to %s: %s Give it the key allow with an empty list, in plain YAML."
            .formatted(Text.quote(source.toString()), why));
  }

  private String edited(List<String> rules) {
    MappingNode root = (MappingNode) new Yaml().compose(new StringReader(text.replace('\t', ' ')));
    List<Edit> edits = new ArrayList<>();
    if (!rules.isEmpty()) {
      edits.addAll(additions(root, rules.stream().map(PolicyText::quoted).toList()));
    }
    if (!beside(source, "x").equals(beside(target, "x"))) {
      edits.addAll(anchoredPaths(root));
    }
    StringBuilder result = new StringBuilder(text);
    edits.sort(Comparator.comparingInt(Edit::from).reversed());
    edits.forEach(edit -> result.replace(edit.from, edit.to, edit.text));
    return result.toString().endsWith("\n") ? result.toString() : result + "\n";
  }

  private List<Edit> additions(MappingNode root, List<String> rules) {
    boolean block = root.getFlowStyle() == FlowStyle.BLOCK;
    List<NodeTuple> keys = root.getValue();
    int column = keys.isEmpty() ? 2 : keys.get(0).getKeyNode().getStartMark().getColumn();
    String line = "\n" + " ".repeat(column);
    String inFlow = line + "  " + String.join("," + line + "  ", rules);
    Node allow = value(root, "allow").orElse(null);
    if (allow == null && block) {
      int end = text.substring(0, at(root.getEndMark())).replaceFirst("\n\\z", "").length();
      return List.of(insert(end, line + "allow:" + items(rules, column + 2)));
    }
    if (allow == null) {
      String entry = line + "\"allow\": [" + inFlow + line + "]";
      return List.of(
          keys.isEmpty()
              ? insert(at(root.getStartMark()) + 1, entry + "\n")
              : insert(at(keys.get(keys.size() - 1).getValueNode().getEndMark()), "," + entry));
    }
    if (!(allow instanceof SequenceNode list)) {
      String only = quoted(((ScalarNode) allow).getValue().strip());
      return List.of(replace(allow, "[" + only + "," + inFlow + "]"));
    }
    if (list.getValue().isEmpty()) {
      return block && list.getStartMark().getLine() == list.getEndMark().getLine()
          ? List.of(insert(endOfLine(list), items(rules, column + 2)), replace(list, ""))
          : List.of(insert(at(list.getStartMark()) + 1, inFlow));
    }
    Node last = list.getValue().get(list.getValue().size() - 1);
    return List.of(
        list.getFlowStyle() == FlowStyle.BLOCK
            ? insert(endOfLine(last), items(rules, list.getStartMark().getColumn()))
            : insert(at(last.getEndMark()), "," + inFlow));
  }

  private static String items(List<String> rules, int column) {
    String line = "\n" + " ".repeat(column);
    return rules.stream()
        .map(rule -> line + "- " + rule)
        .collect(Collectors.joining("", line + "# Learned by cordon run --learn.", ""));
  }

  /** A path is relative to its policy, so in another folder it has to be written in full. */
  private List<Edit> anchoredPaths(MappingNode root) {
    List<Edit> edits = new ArrayList<>();
    Stream.concat(each(root, "trust"), each(root, "mounts").flatMap(mount -> each(mount, "source")))
        .forEach(path -> edits.add(replace(path, quoted(beside(source, textOf(path))))));
    for (Node image : each(root, "image").toList()) {
      String[] parts = textOf(image).split(":", 3);
      if (parts.length > 1 && parts[0].matches("oci|docker-archive")) {
        parts[1] = beside(source, parts[1]);
        edits.add(replace(image, quoted(String.join(":", parts))));
      }
    }
    return edits;
  }

  /** Keeps to printable ASCII, so that nothing can end the line or hide a part of it. */
  private String commentLines(List<String> comments) {
    return comments.stream()
        .map(comment -> comment.replaceAll("[^ -~]", "?"))
        .map(c -> c.length() > LONGEST_COMMENT ? c.substring(0, LONGEST_COMMENT) + "..." : c)
        .map(comment -> "# " + comment + "\n")
        .distinct()
        .filter(line -> !text.contains(line))
        .collect(Collectors.joining());
  }

  private static String beside(Path file, String path) {
    return file.toAbsolutePath().resolveSibling(path).normalize().toString();
  }

  private static Optional<Node> value(Node mapping, String key) {
    return ((MappingNode) mapping)
        .getValue().stream()
            .filter(entry -> textOf(entry.getKeyNode()).equals(key))
            .map(NodeTuple::getValueNode)
            .findFirst();
  }

  private static Stream<Node> each(Node mapping, String key) {
    return value(mapping, key).stream()
        .flatMap(v -> v instanceof SequenceNode list ? list.getValue().stream() : Stream.of(v));
  }

  private static String textOf(Node scalar) {
    return ((ScalarNode) scalar).getValue().strip();
  }

  private static String quoted(String value) {
    return '"' + new String(JsonStringEncoder.getInstance().quoteAsString(value)) + '"';
  }

  private int at(Mark mark) {
    return text.offsetByCodePoints(0, mark.getIndex());
  }

  private int endOfLine(Node node) {
    int end = text.indexOf('\n', at(node.getEndMark()) - 1);
    return end < 0 ? text.length() : end;
  }

  private static Edit insert(int index, String text) {
    return new Edit(index, index, text);
  }

  private Edit replace(Node node, String with) {
    // A block scalar's end is past its line's.
    int end = text.substring(0, at(node.getEndMark())).stripTrailing().length();
    return new Edit(at(node.getStartMark()), end, with);
  }
}
