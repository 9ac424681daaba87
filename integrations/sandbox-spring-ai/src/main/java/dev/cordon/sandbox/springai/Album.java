package dev.cordon.sandbox.springai;

import dev.cordon.sandbox.tools.ToolResult;
import dev.cordon.sandbox.tools.internal.ForModel;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.springframework.ai.chat.messages.Message;
import org.springframework.ai.chat.messages.ToolResponseMessage;
import org.springframework.ai.chat.messages.UserMessage;
import org.springframework.ai.content.Media;
import org.springframework.util.MimeType;

/** The images of one chat client's request, by the round of tool calls that gave them. */
final class Album {
  // With its place, since some models give calls no id, and two results may read alike.
  private record Round(int place, Message results) {}

  private final List<Media> fresh = new ArrayList<>();
  private final Map<Round, List<Media>> rounds = new HashMap<>();

  /** Keeps a result's images, and returns its text. */
  synchronized String add(ToolResult result) {
    ForModel shown = ForModel.of(result);
    shown.images().stream()
        .map(
            image ->
                Media.builder()
                    .mimeType(MimeType.valueOf(image.mimeType()))
                    .data(image.bytes())
                    .build())
        .forEach(fresh::add);
    return shown.text();
  }

  /** Returns the messages, with the newest rounds' images after its results. */
  synchronized List<Message> shownIn(List<Message> messages) {
    int last = messages.size() - 1;
    while (last >= 0 && !(messages.get(last) instanceof ToolResponseMessage)) {
      last--;
    }
    if (last >= 0 && !fresh.isEmpty()) {
      rounds.put(new Round(last, messages.get(last)), List.copyOf(fresh));
      fresh.clear();
    }
    List<Message> all = new ArrayList<>(messages);
    int shown = 0;
    for (int place = messages.size() - 1; place >= 0; place--) {
      Round round = new Round(place, messages.get(place));
      List<Media> images = rounds.get(round);
      if (images != null && shown >= ForModel.MOST_IMAGES) {
        // Or a long run on a desktop would send every screenshot so far, each time.
        rounds.remove(round);
      } else if (images != null) {
        all.add(place + 1, UserMessage.builder().text(ForModel.CAPTION).media(images).build());
        shown += images.size();
      }
    }
    return all;
  }
}
