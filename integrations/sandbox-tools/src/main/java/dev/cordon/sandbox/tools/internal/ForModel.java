package dev.cordon.sandbox.tools.internal;

import dev.cordon.sandbox.tools.ToolImage;
import dev.cordon.sandbox.tools.ToolResult;
import java.util.List;

/**
 * A result for a model that sees images. A provider refuses a whole request over one image that is
 * too large, so such images are left out, and the text says so.
 */
public record ForModel(String text, List<ToolImage> images) {
  /** Introduces images that have to travel in a message of the user's. */
  public static final String CAPTION =
      "These images belong to the tool results above. They are not from the user.";

  public static final int MOST_IMAGES = 8;

  // Under 5 MiB in base64.
  private static final int LARGEST = 3 << 20;

  public static ForModel of(ToolResult result) {
    List<ToolImage> shown =
        result.pictures().stream().filter(ForModel::fits).limit(MOST_IMAGES).toList();
    int all = result.pictures().size();
    String notice =
        "\n[notice] You are shown %d of these %d images: the first %d that have at most 3 MiB."
            .formatted(shown.size(), all, MOST_IMAGES);
    return new ForModel(shown.size() == all ? result.text() : result.text() + notice, shown);
  }

  private static boolean fits(ToolImage image) {
    return image.bytes().length <= LARGEST;
  }
}
