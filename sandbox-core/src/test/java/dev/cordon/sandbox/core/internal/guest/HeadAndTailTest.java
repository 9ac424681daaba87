package dev.cordon.sandbox.core.internal.guest;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.cordon.sandbox.internal.RawText;
import java.util.Arrays;
import java.util.Random;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;

class HeadAndTailTest {
  @Property(seed = "301")
  void keepsBothEndsAndAccountsForEveryByte(@ForAll Random random) {
    StringBuilder text = new StringBuilder();
    random
        .ints(random.nextInt(200), 0, 4)
        .forEach(i -> text.appendCodePoint(new int[] {'a', 0xe9, 0x20ac, 0x1f4c8}[i]));
    byte[] all = text.toString().getBytes(UTF_8);
    int limit = 64 + random.nextInt(200);
    HeadAndTail kept = new HeadAndTail(limit);
    for (int at = 0; at < all.length; ) {
      int count = Math.min(all.length - at, 1 + random.nextInt(150));
      kept.add(Arrays.copyOfRange(all, at, at + count), count);
      at += count;
    }
    String result = new String(kept.finish(), UTF_8);

    assertThat(kept.isCut()).isEqualTo(all.length > limit);
    if (all.length <= limit) {
      assertThat(result).isEqualTo(text.toString());
      return;
    }
    Matcher parts =
        Pattern.compile("(.*)\n\\[\\.\\.\\. (\\d+) bytes cut \\.\\.\\.]\n(.*)").matcher(result);
    assertThat(parts.matches()).isTrue();
    assertThat(text).startsWith(parts.group(1)).endsWith(parts.group(3));
    int size = (parts.group(1) + parts.group(3)).getBytes(UTF_8).length;
    assertThat(size)
        .isBetween(limit - 6, limit)
        .isEqualTo(all.length - Integer.parseInt(parts.group(2)));
  }

  @Property(seed = "302")
  void anyFileNameSurvivesTheTripThroughText(@ForAll byte[] name) {
    assertThat(RawText.encode(RawText.decode(name))).isEqualTo(name);
  }
}
