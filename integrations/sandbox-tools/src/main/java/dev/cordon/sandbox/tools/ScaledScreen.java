package dev.cordon.sandbox.tools;

import dev.cordon.sandbox.Desktop;
import dev.cordon.sandbox.Desktop.Point;
import dev.cordon.sandbox.internal.Require;

/**
 * A desktop at the size at which a model sees it. Providers shrink a larger image without saying
 * so, and the model's clicks then miss.
 */
record ScaledScreen(Desktop desktop, int width, int height) {
  private static final double LONGEST_SIDE = 1280;
  private static final double MOST_PIXELS = 1280 * 800;

  static ScaledScreen of(Desktop desktop) {
    int width = desktop.width();
    int height = desktop.height();
    double scale =
        Math.min(
            Math.min(1, LONGEST_SIDE / Math.max(width, height)),
            Math.sqrt(MOST_PIXELS / width / height));
    return new ScaledScreen(desktop, scaled(width, scale), scaled(height, scale));
  }

  private static int scaled(int pixels, double scale) {
    return Math.max(1, (int) Math.round(pixels * scale));
  }

  /** Returns the middle of what one pixel of a screenshot covers. */
  Point real(Point seen) {
    Require.that(
        seen.x() < width && seen.y() < height,
        "[%s, %s] is off the screen, so nothing was done. x is from 0 to %s, and y from 0 to %s."
            .formatted(seen.x(), seen.y(), width - 1, height - 1));
    return Point.at(
        centre(seen.x(), desktop.width(), width), centre(seen.y(), desktop.height(), height));
  }

  Point seen(Point real) {
    return Point.at(
        centre(real.x(), width, desktop.width()), centre(real.y(), height, desktop.height()));
  }

  private static int centre(int pixel, int to, int from) {
    return (2 * pixel + 1) * to / (2 * from);
  }

  byte[] screenshot() {
    return zoom(Point.at(0, 0), Point.at(width, height));
  }

  /** Shows a part of the screen as large as a screenshot has room for. */
  byte[] zoom(Point from, Point to) {
    Require.that(
        from.x() < to.x() && from.y() < to.y() && to.x() <= width && to.y() <= height,
        "The region must be [left, top, right, bottom], not empty, and within [0, 0, %s, %s]."
            .formatted(width, height));
    int across = to.x() - from.x();
    int down = to.y() - from.y();
    double scale = Math.min((double) width / across, (double) height / down);
    return desktop.screenshot(corner(from), corner(to), scaled(across, scale), scaled(down, scale));
  }

  private Point corner(Point seen) {
    return Point.at(seen.x() * desktop.width() / width, seen.y() * desktop.height() / height);
  }
}
