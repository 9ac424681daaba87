package dev.cordon.sandbox.adk;

import com.google.adk.agents.CallbackContext;
import com.google.adk.models.LlmRequest;
import com.google.genai.types.Content;
import com.google.genai.types.FunctionResponse;
import com.google.genai.types.Part;
import dev.cordon.sandbox.tools.ToolImage;
import dev.cordon.sandbox.tools.internal.ForModel;
import io.reactivex.rxjava3.core.Completable;
import io.reactivex.rxjava3.core.Flowable;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.function.Function;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** Keeps images as artifacts, so that a session's history holds only their names. */
final class Charts {
  /** The key under which a tool's response names its images. */
  static final String KEY = "images";

  static final String SAVED = "\nSaved artifacts:\n";

  private static final Pattern NAME = Pattern.compile("chart-\\p{XDigit}{12}\\.[a-z]{3,4}");

  private Charts() {}

  static String name(ToolImage image) {
    return "chart-" + Upload.fingerprint(image.bytes()) + image.mimeType().replace("image/", ".");
  }

  /** Finds the names in the result of a code block. */
  static Stream<String> ofCode(Part part) {
    return part.text().filter(text -> text.startsWith("```tool_output")).stream()
        .filter(text -> text.contains(SAVED))
        .flatMap(text -> names(text.substring(text.lastIndexOf(SAVED))));
  }

  /** Finds the names in a tool's response. */
  static Stream<String> ofTool(Part part) {
    return part.functionResponse().flatMap(FunctionResponse::response).stream()
        .flatMap(response -> names(String.valueOf(response.get(KEY))));
  }

  private static Stream<String> names(String text) {
    return NAME.matcher(text).results().map(MatchResult::group);
  }

  /** Puts the newest images into a request, each after the message that names it. */
  static Completable show(
      CallbackContext context, LlmRequest.Builder request, Function<Part, Stream<String>> finder) {
    List<Content> contents = request.build().contents();
    List<List<String>> names = new ArrayList<>(Collections.nCopies(contents.size(), List.of()));
    int left = ForModel.MOST_IMAGES;
    for (int at = contents.size() - 1; at >= 0 && left > 0; at--) {
      List<Part> parts = contents.get(at).parts().orElse(List.of());
      names.set(at, parts.stream().flatMap(finder).limit(left).toList());
      left -= names.get(at).size();
    }
    return Flowable.range(0, contents.size())
        .concatMap(at -> load(context, names.get(at)).startWithItem(contents.get(at)))
        .toList()
        .doOnSuccess(request::contents)
        .ignoreElement();
  }

  private static Flowable<Content> load(CallbackContext context, List<String> names) {
    return Flowable.fromIterable(names)
        .concatMapMaybe(context::loadArtifact)
        .startWithItem(Part.fromText(ForModel.CAPTION))
        .toList()
        .filter(parts -> parts.size() > 1)
        .map(parts -> Content.builder().role("user").parts(parts).build())
        .toFlowable();
  }
}
