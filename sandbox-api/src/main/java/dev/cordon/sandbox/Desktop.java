package dev.cordon.sandbox;

import dev.cordon.sandbox.internal.ValueObject;
import java.time.Duration;

/**
 * A screen, a mouse and a keyboard in a sandbox.
 *
 * <pre>{@code
 * Desktop desktop = session.desktop();
 * desktop.launch("l3afpad notes.txt");
 * desktop.type("Grüße, 世界\n");
 * desktop.press("ctrl+s");
 * byte[] png = desktop.screenshot();
 * }</pre>
 *
 * <p>It is an X server on the display {@code :1}, which runs as the workload. So the workload can
 * see all that is typed, and decides what a screenshot shows.
 *
 * <p>Actions take turns, and each may take as long as a command. Each is recorded as {@link
 * AuditEvent.Type#DESKTOP_ACTION} before it is done, without any typed text. If the desktop has
 * crashed or been stopped, they throw {@link SandboxException.Code#NOT_FOUND}, and {@link
 * SandboxSession#desktop} starts another.
 */
public interface Desktop {
  /** A button of the mouse. May gain constants. */
  enum Button {
    LEFT,
    MIDDLE,
    RIGHT
  }

  /** A place on the screen, in pixels from its top left corner. */
  final class Point extends ValueObject {
    private final int x;
    private final int y;

    private Point(int x, int y) {
      this.x = x;
      this.y = y;
    }

    /** Describes a place. The action that is given it checks that it is on the screen. */
    public static Point at(int x, int y) {
      return new Point(x, y);
    }

    /** Returns the distance from the left edge. */
    public int x() {
      return x;
    }

    /** Returns the distance from the top edge. */
    public int y() {
      return y;
    }

    /** Returns the place as in {@code 640,400}. */
    @Override
    public String toString() {
      return x + "," + y;
    }
  }

  /** Returns the screen's width in pixels. */
  int width();

  /** Returns the screen's height in pixels. */
  int height();

  /**
   * Returns the screen as a PNG, once it has stopped changing or a second has passed. The sandbox
   * supplies only the pixels, and this JVM writes the file, so any decoder can be given it.
   */
  default byte[] screenshot() {
    return screenshot(Point.at(0, 0), Point.at(width(), height()), width(), height());
  }

  /**
   * Like {@link #screenshot()}, for a part of the screen, scaled to a size no larger than the
   * screen's.
   *
   * @param from the top left corner
   * @param to the bottom right corner, whose own row and column are left out
   */
  byte[] screenshot(Point from, Point to, int width, int height);

  /** Returns where the pointer is. */
  Point pointer();

  /** Moves the pointer. */
  void move(Point to);

  /** Clicks the left button once. */
  default void click(Point at) {
    click(at, Button.LEFT, 1);
  }

  /**
   * Clicks one, two or three times.
   *
   * @param held any of {@code shift}, {@code ctrl}, {@code alt} and {@code super}
   */
  void click(Point at, Button button, int times, String... held);

  /** Drags with the left button. It takes held keys as {@link #click} does. */
  void drag(Point from, Point to, String... held);

  /** Presses a button where the pointer is, until {@link #mouseUp}. */
  void mouseDown(Button button);

  /** Lets go of a button. */
  void mouseUp(Button button);

  /**
   * Turns the wheel by up to 100 notches to the right and down, or if negative to the left and up.
   * It takes held keys as {@link #click} does.
   */
  void scroll(Point at, int right, int down, String... held);

  /**
   * Types up to 5,000 characters of any script into the window that has the focus. A line break is
   * Return and a tab is Tab. Any other control character is refused.
   */
  void type(String text);

  /**
   * Presses a key, or several together, such as {@code Return}, {@code ctrl+s} or {@code alt+F4}. A
   * key is a character, the name of an X keysym, or a common name such as {@code enter} or {@code
   * ArrowLeft}.
   */
  default void press(String keys) {
    press(keys, Duration.ZERO);
  }

  /** Like {@link #press(String)}, and holds the keys down for up to 30 seconds. */
  void press(String keys, Duration held);

  /**
   * Starts a shell line on the desktop, and waits until it shows a window, exits or has had 15
   * seconds. Unlike typed text, the line is recorded.
   *
   * @return whether a window appeared
   * @throws SandboxException with the end of its output, if it fails in that time
   */
  boolean launch(String shellLine);

  /**
   * Opens a port whose {@linkplain GuardedPort#link link} shows the desktop in a browser. The VNC
   * server in the sandbox ignores that viewer's input, which only the workload could change.
   */
  GuardedPort watch();

  /** Like {@link #watch}, for a person who may also use the mouse and the keyboard. */
  GuardedPort takeOver();

  /**
   * Stops the X server, which ends the programs that use it, and closes the viewers' ports. It is
   * idempotent. The session's end does the same.
   */
  void stop();
}
