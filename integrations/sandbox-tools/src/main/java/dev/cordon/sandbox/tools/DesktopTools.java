package dev.cordon.sandbox.tools;

import dev.cordon.sandbox.Desktop.Button;
import dev.cordon.sandbox.Desktop.Point;
import dev.cordon.sandbox.SandboxException;
import dev.cordon.sandbox.internal.Require;
import java.time.Duration;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.function.Function;

/**
 * {@code screenshot} and the input tools. All but {@code launch_program} have the names and the
 * arguments of Anthropic's computer actions, which models have been trained on.
 */
final class DesktopTools {
  private static final int MOST_SECONDS = 30;
  private static final String LOST =
      "The desktop had stopped or crashed, so its programs are gone. A new one is running.";
  private static final Parameter WHERE =
      numbers("coordinate", "[x, y] in a screenshot's pixels. The default is the pointer's place.")
          .optional();
  private static final Parameter HELD =
      Parameter.text("text", "Keys to hold meanwhile, such as shift or ctrl+alt.").optional();
  private static final Parameter KEYS =
      Parameter.text("text", "A key or several together, such as Return, Page_Down or ctrl+s.");
  private static final Parameter DURATION =
      Parameter.of("duration", "number", "Seconds, at most " + MOST_SECONDS + ".");

  private DesktopTools() {}

  static List<Tool> all() {
    return List.of(
        Tool.of(
            "screenshot",
            "Shows the sandbox's Linux desktop. The mouse tools take places in this image's pixels,"
                + " from its top left. They show nothing, so take a screenshot to see what they"
                + " did.",
            arguments -> on(DesktopTools::screenshot)),
        Tool.of(
            "zoom",
            "Shows a part of the desktop enlarged. Places still refer to the whole screenshot.",
            DesktopTools::zoom,
            numbers("region", "[left, top, right, bottom] in a screenshot's pixels.")),
        Tool.of(
            "launch_program",
            "Starts a program on the desktop, and waits for its window.",
            DesktopTools::launch,
            Parameter.text("command", "A shell line, which runs in /workspace.")),
        click("left_click", "Clicks the left mouse button.", Button.LEFT, 1),
        click("right_click", "Clicks the right mouse button.", Button.RIGHT, 1),
        click("middle_click", "Clicks the middle mouse button.", Button.MIDDLE, 1),
        click("double_click", "Clicks the left mouse button twice.", Button.LEFT, 2),
        click("triple_click", "Clicks the left mouse button three times.", Button.LEFT, 3),
        Tool.of(
            "mouse_move",
            "Moves the pointer.",
            DesktopTools::move,
            numbers("coordinate", "[x, y] in a screenshot's pixels.")),
        Tool.of(
            "left_click_drag",
            "Drags with the left mouse button.",
            DesktopTools::drag,
            numbers("start_coordinate", "[x, y] at which to press."),
            numbers("coordinate", "[x, y] at which to let go."),
            HELD),
        Tool.of(
            "left_mouse_down",
            "Presses the left mouse button where the pointer is, and keeps it down.",
            arguments -> input(screen -> screen.desktop().mouseDown(Button.LEFT))),
        Tool.of(
            "left_mouse_up",
            "Lets go of the left mouse button.",
            arguments -> input(screen -> screen.desktop().mouseUp(Button.LEFT))),
        Tool.of(
            "scroll",
            "Turns the mouse wheel.",
            DesktopTools::scroll,
            Parameter.text("scroll_direction", "Which way.").oneOf("up", "down", "left", "right"),
            Parameter.number("scroll_amount", "Notches, at most 100. The default is 3."),
            WHERE,
            HELD),
        Tool.of(
            "cursor_position", "Tells where the pointer is.", arguments -> on(DesktopTools::where)),
        Tool.of(
            "type",
            "Types text of any script into the window that has the focus.",
            DesktopTools::type,
            Parameter.text("text", "At most 5,000 characters. A line break presses Return.")),
        Tool.of(
            "key",
            "Presses a key or a shortcut.",
            DesktopTools::key,
            KEYS,
            Parameter.number("repeat", "How often, at most 100. The default is 1.")),
        Tool.of(
            "hold_key", "Holds keys down. They do not repeat.", DesktopTools::hold, KEYS, DURATION),
        Tool.of("wait", "Waits, as for a program to load.", DesktopTools::pause, DURATION));
  }

  private static Parameter numbers(String name, String description) {
    Map<String, ?> items = Map.of("type", "integer");
    return new Parameter(
        name,
        true,
        Parameter.sorted(Map.of("type", "array", "items", items, "description", description)));
  }

  /** After a crash nothing is repeated, since the model aimed at windows that are gone. */
  private static Tool.Action on(Function<ScaledScreen, Report> work) {
    return bench -> {
      ScaledScreen screen = ScaledScreen.of(bench.desktop());
      try {
        return work.apply(screen);
      } catch (SandboxException e) {
        if (e.code() != SandboxException.Code.NOT_FOUND) {
          throw e;
        }
        bench.replaceDesktop(screen.desktop());
        return Report.refusal(LOST + " Launch them again, and take a screenshot.");
      }
    };
  }

  private static Tool.Action input(Consumer<ScaledScreen> work) {
    return on(
        screen -> {
          work.accept(screen);
          return Report.plain("Done.");
        });
  }

  private static Report screenshot(ScaledScreen screen) {
    return showing(
        "The screen is %sx%s pixels.".formatted(screen.width(), screen.height()),
        screen.screenshot());
  }

  private static Report showing(String text, byte[] png) {
    return Report.plain(text).with(ToolImage.recognise(png).orElseThrow());
  }

  private static Tool.Action zoom(Arguments arguments) {
    List<Integer> region =
        arguments
            .pixels("region", 4, "[0, 0, 400, 300]")
            .orElseThrow(() -> Arguments.missing("region"));
    Point from = Point.at(region.get(0), region.get(1));
    Point to = Point.at(region.get(2), region.get(3));
    return on(screen -> showing("This is " + region + ", enlarged.", screen.zoom(from, to)));
  }

  private static Tool.Action launch(Arguments arguments) {
    String line = arguments.required("command");
    return on(
        screen ->
            Report.plain(
                screen.desktop().launch(line)
                    ? "Its window is open."
                    : "It was started, and has opened no new window yet."));
  }

  private static Tool click(String name, String purpose, Button button, int times) {
    return Tool.of(
        name,
        purpose,
        arguments -> {
          Optional<Point> at = place(arguments, "coordinate");
          String[] held = held(arguments);
          return input(screen -> screen.desktop().click(aim(screen, at), button, times, held));
        },
        WHERE,
        HELD);
  }

  private static Tool.Action move(Arguments arguments) {
    Point to = requiredPlace(arguments, "coordinate");
    return input(screen -> screen.desktop().move(screen.real(to)));
  }

  private static Tool.Action drag(Arguments arguments) {
    Point from = requiredPlace(arguments, "start_coordinate");
    Point to = requiredPlace(arguments, "coordinate");
    String[] held = held(arguments);
    return input(screen -> screen.desktop().drag(screen.real(from), screen.real(to), held));
  }

  private static Tool.Action scroll(Arguments arguments) {
    int notches = arguments.count("scroll_amount").orElse(3);
    Point turn =
        switch (arguments.required("scroll_direction").strip().toLowerCase(Locale.ROOT)) {
          case "up" -> Point.at(0, -notches);
          case "down" -> Point.at(0, notches);
          case "left" -> Point.at(-notches, 0);
          case "right" -> Point.at(notches, 0);
          default ->
              throw Require.invalid(
                  "The argument scroll_direction must be up, down, left or right.");
        };
    Optional<Point> at = place(arguments, "coordinate");
    String[] held = held(arguments);
    return input(screen -> screen.desktop().scroll(aim(screen, at), turn.x(), turn.y(), held));
  }

  private static Report where(ScaledScreen screen) {
    Point seen = screen.seen(screen.desktop().pointer());
    return Report.plain("X=%s, Y=%s".formatted(seen.x(), seen.y()));
  }

  private static Tool.Action type(Arguments arguments) {
    String text = arguments.required("text");
    return input(screen -> screen.desktop().type(text));
  }

  private static Tool.Action key(Arguments arguments) {
    String keys = arguments.required("text");
    int times = arguments.count("repeat").orElse(1);
    Require.that(times <= 100, "The argument repeat can be at most 100.");
    return input(
        screen -> {
          for (int done = 0; done < times; done++) {
            screen.desktop().press(keys);
          }
        });
  }

  private static Tool.Action hold(Arguments arguments) {
    String keys = arguments.required("text");
    Duration time = arguments.seconds("duration", MOST_SECONDS);
    return input(screen -> screen.desktop().press(keys, time));
  }

  private static Tool.Action pause(Arguments arguments) {
    Duration time = arguments.seconds("duration", MOST_SECONDS);
    return bench ->
        bench.session.asOneCall(
            () -> {
              try {
                Thread.sleep(time.toMillis());
              } catch (InterruptedException e) {
                throw Workbench.interrupted();
              }
              return Report.plain("Done.");
            });
  }

  private static Optional<Point> place(Arguments arguments, String name) {
    return arguments.pixels(name, 2, "[640, 400]").map(xy -> Point.at(xy.get(0), xy.get(1)));
  }

  private static Point requiredPlace(Arguments arguments, String name) {
    return place(arguments, name).orElseThrow(() -> Arguments.missing(name));
  }

  private static Point aim(ScaledScreen screen, Optional<Point> seen) {
    return seen.map(screen::real).orElseGet(screen.desktop()::pointer);
  }

  private static String[] held(Arguments arguments) {
    return arguments.optional("text").map(keys -> keys.split("\\+", -1)).orElse(new String[0]);
  }
}
