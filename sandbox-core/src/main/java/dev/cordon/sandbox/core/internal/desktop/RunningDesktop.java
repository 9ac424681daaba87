package dev.cordon.sandbox.core.internal.desktop;

import dev.cordon.sandbox.Desktop;
import dev.cordon.sandbox.GuardedPort;
import dev.cordon.sandbox.core.internal.audit.Details;
import dev.cordon.sandbox.core.internal.audit.Keys;
import dev.cordon.sandbox.core.internal.channel.Message;
import dev.cordon.sandbox.internal.Require;
import java.io.IOException;
import java.io.OutputStream;
import java.time.Duration;
import java.util.List;

/** Checks each action against the screen, and words it for the sandbox and for the trail. */
final class RunningDesktop implements Desktop {
  private static final int MOST_TYPED = 5000;
  private static final int MOST_NOTCHES = 100;
  private static final int LONGEST_LINE = 64 * 1024;
  private static final Duration LONGEST_HOLD = Duration.ofSeconds(30);

  // Chosen here, so that the sandbox has no say in which of its ports is forwarded.
  private static final int WATCHING_PORT = 16_080;
  private static final int CONTROLLING_PORT = 16_082;

  private final Desktops desktops;
  private final int width;
  private final int height;

  RunningDesktop(Desktops desktops, int width, int height) {
    this.desktops = desktops;
    this.width = width;
    this.height = height;
  }

  @Override
  public int width() {
    return width;
  }

  @Override
  public int height() {
    return height;
  }

  @Override
  public byte[] screenshot(Point from, Point to, int scaledWidth, int scaledHeight) {
    Message request = with(request("screenshot"), "from", from);
    Require.that(
        Require.given(to, "A corner").x() > from.x()
            && to.y() > from.y()
            && to.x() <= width
            && to.y() <= height,
        "The corner %s must be below and to the right of %s, and at most %s,%s."
            .formatted(to, from, width, height));
    Require.that(
        scaledWidth >= 1 && scaledWidth <= width && scaledHeight >= 1 && scaledHeight <= height,
        "A screenshot's size is from 1x1 to the screen's %sx%s, not %sx%s."
            .formatted(width, height, scaledWidth, scaledHeight));
    request.withAll("to", List.of(to.x(), to.y()));
    request.withAll("size", List.of(scaledWidth, scaledHeight));
    try (PngWriter png = new PngWriter(scaledWidth, scaledHeight, desktops.heap)) {
      desktops.perform(request, Details.of(Keys.AT, from).with(Keys.UNTIL, to), png);
      return png.finish();
    } catch (IOException e) {
      throw Desktops.senseless();
    }
  }

  @Override
  public Point pointer() {
    List<Integer> place = desktops.ask(request("pointer"), Details.NONE, 2);
    if (place.get(0) >= width || place.get(1) >= height) {
      throw Desktops.senseless();
    }
    return Point.at(place.get(0), place.get(1));
  }

  @Override
  public void move(Point to) {
    perform(with(request("move"), "at", to), Details.of(Keys.AT, to));
  }

  @Override
  public void click(Point at, Button button, int times, String... held) {
    Require.that(times >= 1 && times <= 3, "A click is done 1, 2 or 3 times, not " + times + ".");
    performHolding(
        with(with(request("click"), "at", at), button).with("times", times),
        Details.of(Keys.AT, at).with(Keys.BUTTON, button).with(Keys.COUNT, times),
        held);
  }

  @Override
  public void drag(Point from, Point to, String... held) {
    performHolding(
        with(with(request("drag"), "at", from), "to", to),
        Details.of(Keys.AT, from).with(Keys.UNTIL, to),
        held);
  }

  @Override
  public void mouseDown(Button button) {
    perform(with(request("mouseDown"), button), Details.of(Keys.BUTTON, button));
  }

  @Override
  public void mouseUp(Button button) {
    perform(with(request("mouseUp"), button), Details.of(Keys.BUTTON, button));
  }

  @Override
  public void scroll(Point at, int right, int down, String... held) {
    Require.that(
        Math.abs((long) right) <= MOST_NOTCHES && Math.abs((long) down) <= MOST_NOTCHES,
        "The wheel turns by at most " + MOST_NOTCHES + " notches at a time.");
    performHolding(
        with(request("scroll"), "at", at).with("right", right).with("down", down),
        Details.of(Keys.AT, at).with(Keys.NOTCHES, right + "," + down),
        held);
  }

  @Override
  public void type(String text) {
    int count = Require.given(text, "A text").codePointCount(0, text.length());
    Require.that(
        count <= MOST_TYPED,
        "At most 5,000 characters can be typed at a time, not %s. Send the text in parts."
            .formatted(count));
    String lines = text.replace("\r\n", "\n").replace('\r', '\n');
    Require.that(
        lines.codePoints().allMatch(RunningDesktop::canBeTyped),
        "The text has a control character other than a line break or a tab, or half of a surrogate"
            + " pair, so nothing was typed. Press such keys by name.");
    perform(request("type").with("text", lines), Details.of(Keys.COUNT, count));
  }

  private static boolean canBeTyped(int character) {
    return character == '\n'
        || character == '\t'
        || !(Character.isISOControl(character)
            || Character.getType(character) == Character.SURROGATE);
  }

  @Override
  public void press(String keys, Duration held) {
    Chord chord = Chord.parse(keys);
    Require.that(
        !Require.given(held, "A time").isNegative() && held.compareTo(LONGEST_HOLD) <= 0,
        "Keys can be held for 0 to 30 seconds.");
    perform(
        request("press").withAll("key", chord.keys()).with("millis", held.toMillis()),
        Details.of(Keys.KEYS, chord.forTheTrail())
            .with(Keys.DURATION_MILLIS, held.isZero() ? null : held.toMillis()));
  }

  @Override
  public boolean launch(String shellLine) {
    Require.that(
        !Require.noNul(shellLine, "A shell line").isBlank() && shellLine.length() <= LONGEST_LINE,
        "A shell line to launch has from 1 to 65,536 characters.");
    Message request = request("launch").with("line", shellLine);
    return desktops.ask(request, Details.of(Keys.COMMAND, shellLine), 1).get(0) != 0;
  }

  @Override
  public GuardedPort watch() {
    return view("watch", WATCHING_PORT);
  }

  @Override
  public GuardedPort takeOver() {
    return view("takeOver", CONTROLLING_PORT);
  }

  private GuardedPort view(String action, int port) {
    perform(request(action).with("port", port), Details.of(Keys.PORT, port));
    return desktops.view(port);
  }

  @Override
  public void stop() {
    desktops.stop();
  }

  /** Names the screen's size, so that no action lands on a later desktop of another. */
  private Message request(String action) {
    return Message.of(action).withAll("screen", List.of(width, height));
  }

  private Message with(Message request, String name, Point place) {
    Require.that(
        Require.given(place, "A place").x() >= 0
            && place.y() >= 0
            && place.x() < width
            && place.y() < height,
        "The place %s is off the screen, which is %sx%s.".formatted(place, width, height));
    return request.withAll(name, List.of(place.x(), place.y()));
  }

  private static Message with(Message request, Button button) {
    return request.with("button", Require.given(button, "A button").name());
  }

  private void performHolding(Message request, Details details, String... held) {
    Chord chord = Chord.held(held);
    perform(
        request.withAll("key", chord.keys()),
        details.with(Keys.KEYS, held.length == 0 ? null : chord.forTheTrail()));
  }

  private void perform(Message request, Details details) {
    desktops.perform(request, details, OutputStream.nullOutputStream());
  }

  @Override
  public String toString() {
    return "A desktop of " + width + "x" + height;
  }
}
