package dev.cordon.sandbox.adk;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.adk.codeexecutors.CodeExecutionUtils.File;
import com.google.adk.events.Event;
import com.google.adk.sessions.Session;
import com.google.common.hash.Hashing;
import com.google.genai.types.Blob;
import com.google.genai.types.Content;
import com.google.genai.types.Part;
import java.util.ArrayList;
import java.util.Base64;
import java.util.List;
import java.util.function.Supplier;

/**
 * A file that belongs in the sandbox.
 *
 * <p>ADK's own route for attachments, {@code optimizeDataFile}, takes only CSV and writes to an
 * immutable list. So they are read from the session's events.
 *
 * @param key tells this upload from a later one of the same name
 */
record Upload(String key, String name, Supplier<byte[]> content) {
  /** Lists the executor's input files, and then the user's attachments, oldest first. */
  static List<Upload> all(Session session, List<File> inputFiles) {
    List<Upload> uploads = new ArrayList<>();
    for (File file : inputFiles) {
      uploads.add(
          new Upload(
              file.name() + "/" + fingerprint(file.content().getBytes(UTF_8)),
              file.name(),
              () -> Base64.getDecoder().decode(file.content())));
    }
    for (Event event : List.copyOf(session.events())) {
      if ("user".equals(event.author())) {
        List<Part> parts = event.content().flatMap(Content::parts).orElse(List.of());
        for (int index = 0; index < parts.size(); index++) {
          String key = event.id() + "/" + index;
          parts
              .get(index)
              .inlineData()
              .ifPresent(blob -> uploads.add(new Upload(key, nameOf(blob), () -> bytes(blob))));
        }
      }
    }
    return uploads;
  }

  /** Depends on the attachment alone, so that the prompt and the sandbox agree on it. */
  static String nameOf(Blob blob) {
    String given = blob.displayName().orElse("");
    String name = given.substring(Math.max(given.lastIndexOf('/'), given.lastIndexOf('\\')) + 1);
    if (!name.isBlank() && !name.matches("\\.\\.?")) {
      return name.replaceAll("\\p{Cntrl}", "_");
    }
    String subtype = blob.mimeType().orElse("").replaceAll("^.*?/|;.*$", "");
    return "attachment-"
        + fingerprint(bytes(blob))
        + (subtype.matches("[a-z0-9]{1,4}") ? "." + subtype : "");
  }

  static String fingerprint(byte[] content) {
    return Hashing.sha256().hashBytes(content).toString().substring(0, 12);
  }

  private static byte[] bytes(Blob blob) {
    return blob.data().orElseGet(() -> new byte[0]);
  }
}
