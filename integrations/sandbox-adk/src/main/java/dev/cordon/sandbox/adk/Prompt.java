package dev.cordon.sandbox.adk;

import com.google.adk.models.LlmRequest;
import com.google.genai.types.Blob;
import com.google.genai.types.Content;
import com.google.genai.types.Part;
import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** What a model needs in its request to use the sandbox. */
final class Prompt {
  private static final String HOW =
      "To run Python, end your reply with one ```python block, and wait for its result in a"
          + " ```tool_output block. The block goes to this interpreter: ";
  private static final Pattern MEDIA = Pattern.compile("(image|audio|video)/.*|application/pdf");

  // ADK 1.8 replays code and results through Optional.toString(), and a model copies its history.
  private static final Pattern WRAPPED =
      Pattern.compile("(?s)\\A(```tool_(?:code|output)\n)Optional\\[(.*)](\n```)\\z");

  private Prompt() {}

  static void prepare(LlmRequest.Builder request, String interpreter) {
    request
        .contents(request.build().contents().stream().map(Prompt::prepare).toList())
        .appendInstructions(List.of(HOW + interpreter));
  }

  private static Content prepare(Content content) {
    boolean users = content.role().filter("user"::equals).isPresent();
    return content
        .parts()
        .map(parts -> parts.stream().flatMap(part -> prepare(part, users)).toList())
        .map(parts -> content.toBuilder().parts(parts).build())
        .orElse(content);
  }

  private static Stream<Part> prepare(Part part, boolean users) {
    if (users && part.inlineData().isPresent()) {
      Blob blob = part.inlineData().get();
      Part note = Part.fromText("[Attached: /workspace/" + Upload.nameOf(blob) + "]");
      return MEDIA.matcher(blob.mimeType().orElse("")).matches()
          ? Stream.of(note, part)
          : Stream.of(note);
    }
    return Stream.of(
        part.text()
            .map(
                text -> part.toBuilder().text(WRAPPED.matcher(text).replaceFirst("$1$2$3")).build())
            .orElse(part));
  }
}
