package dev.cordon.sandbox.core.internal.mount;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import dev.cordon.sandbox.core.internal.RawPaths;
import dev.cordon.sandbox.core.internal.channel.Message;
import dev.cordon.sandbox.core.internal.channel.ProtocolViolation;
import dev.cordon.sandbox.internal.Text;
import java.io.IOException;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.Map;
import java.util.regex.Pattern;

/** What the guest says that a mount holds. It is bounded, and every name in it is a plain one. */
final class Survey {
  /** The heap that one mount's entries may take, which is about 200,000 of them. */
  private static final long HEAVIEST = 64 << 20;

  private static final int LONGEST_PATH = 4096;

  // The guest's drafts of files that are being written.
  private static final Pattern DRAFT = Pattern.compile("(?s)(.*/)?\\.cordon-[0-9a-f]{16}");

  final Map<Path, Entry> entries = new HashMap<>();

  /** What could not be read, and why. Nothing at or below these may be taken for deleted. */
  final Map<Path, String> unknown = new HashMap<>();

  private long weight;

  /** Adds an entry's weight to a total, and throws if that is too much. */
  static long weigh(long total, int nameLength) throws IOException {
    if (total + 250 + nameLength > HEAVIEST) {
      throw new IOException("It has too many files: the most is about 200,000");
    }
    return total + 250 + nameLength;
  }

  void add(Message message) throws IOException {
    byte[] bytes = message.bytes("name");
    String name = new String(bytes, ISO_8859_1);
    if (bytes.length > LONGEST_PATH) {
      throw new ProtocolViolation("a mount's entry with an overlong path");
    }
    for (String part : name.split("/", -1)) {
      if (part.length() > 255 || part.matches("(?s)\\.{0,2}|.*\\x00.*")) {
        throw new ProtocolViolation("a mount's entry named " + Text.quote(name));
      }
    }
    weight = weigh(weight, message.encode().length - 60);
    if (DRAFT.matcher(name).matches()) {
      return;
    }
    Path path = RawPaths.of(bytes);
    if (HostFolder.isReserved(path)) {
      unknown.put(path.getName(0), "That name is Cordon's own");
      return;
    }
    switch (message.kind()) {
      case "folder" -> entries.put(path, Entry.FOLDER);
      case "link" -> entries.put(path, Entry.link(target(message)));
      case "file", "program" ->
          entries.put(
              path,
              Entry.file(
                  message.kind().equals("program"),
                  message.number("size", 0, 1L << 50),
                  message.bytes("hash")));
      case "unknown" -> unknown.put(path, Text.quote(message.text("text")));
      default -> throw message.unexpected();
    }
  }

  private static byte[] target(Message link) {
    if (link.bytes("to").length == 0 || link.text("to").indexOf(0) >= 0) {
      throw new ProtocolViolation("a link to nothing");
    }
    if (link.bytes("to").length > LONGEST_PATH) {
      throw new ProtocolViolation("a link with an overlong target");
    }
    return link.bytes("to");
  }

  boolean isUnknown(Path path) {
    for (Path at = path; at != null && !unknown.isEmpty(); at = at.getParent()) {
      if (unknown.containsKey(at)) {
        return true;
      }
    }
    return false;
  }
}
