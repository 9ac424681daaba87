package dev.cordon.sandbox.core.internal.desktop;

import dev.cordon.sandbox.AuditEvent;
import dev.cordon.sandbox.Desktop;
import dev.cordon.sandbox.GuardedPort;
import dev.cordon.sandbox.SandboxException;
import dev.cordon.sandbox.SandboxException.Code;
import dev.cordon.sandbox.core.internal.HeapBudget;
import dev.cordon.sandbox.core.internal.Threads;
import dev.cordon.sandbox.core.internal.audit.Details;
import dev.cordon.sandbox.core.internal.audit.Keys;
import dev.cordon.sandbox.core.internal.audit.Recorder;
import dev.cordon.sandbox.core.internal.channel.Message;
import dev.cordon.sandbox.core.internal.engine.Lifecycle;
import dev.cordon.sandbox.internal.Require;
import java.io.OutputStream;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.IntFunction;
import java.util.stream.Stream;

/** Starts one session's desktops, one after another, and gives their actions their turns. */
public final class Desktops {
  /** The page that the link of a viewer's port leads to. */
  public static final String VIEWER = "/vnc.html?autoconnect=1&resize=scale&shared=1";

  private static final int USUAL_WIDTH = 1280;
  private static final int USUAL_HEIGHT = 800;
  private static final int SHORTEST_SIDE = 200;
  private static final int LONGEST_SIDE = 4096;

  final HeapBudget heap;
  private final Display display;
  private final Lifecycle lifecycle;
  private final Recorder trail;
  private final IntFunction<GuardedPort> forward;
  private final ReentrantLock turn = new ReentrantLock(true);
  private final List<GuardedPort> viewers = new CopyOnWriteArrayList<>();
  private volatile boolean inUse;

  public Desktops(
      Display display,
      Lifecycle lifecycle,
      Recorder trail,
      HeapBudget heap,
      IntFunction<GuardedPort> forward) {
    this.display = display;
    this.lifecycle = lifecycle;
    this.trail = trail;
    this.heap = heap;
    this.forward = forward;
  }

  /** Returns the desktop that runs, whatever its size, or else a new one. */
  public Desktop open() {
    return start(USUAL_WIDTH, USUAL_HEIGHT, Details.NONE);
  }

  public Desktop open(int width, int height) {
    Require.that(
        isSide(width) && isSide(height),
        "Each side of a screen has from 200 to 4,096 pixels, which %sx%s has not."
            .formatted(width, height));
    Desktop desktop = start(width, height, Details.of(Keys.SCREEN, width + "x" + height));
    Require.that(
        desktop.width() == width && desktop.height() == height,
        "The session's desktop is running at %sx%s. Stop it first, or call desktop() without a size."
            .formatted(desktop.width(), desktop.height()));
    return desktop;
  }

  private Desktop start(int width, int height, Details asked) {
    Message request = Message.of("start").with("screen", width).with("screen", height);
    List<Integer> size = ask(request, asked, 2);
    if (!size.stream().allMatch(Desktops::isSide)) {
      throw senseless();
    }
    inUse = true;
    return new RunningDesktop(this, size.get(0), size.get(1));
  }

  private static boolean isSide(int pixels) {
    return pixels >= SHORTEST_SIDE && pixels <= LONGEST_SIDE;
  }

  /** Returns whether the application has started a desktop, and not stopped it. */
  public boolean isInUse() {
    return inUse;
  }

  /** Performs an action whose answer is this many numbers. */
  List<Integer> ask(Message request, Details details, int count) {
    Excerpt answer = new Excerpt();
    perform(request, details, answer);
    if (!(answer.text() + " ").matches("([0-9]{1,5} ){" + count + "}")) {
      throw senseless();
    }
    return Stream.of(answer.text().split(" ")).map(Integer::valueOf).toList();
  }

  void perform(Message request, Details details, OutputStream answer) {
    lifecycle.useAwake();
    lifecycle.beginCall();
    try {
      turn.lockInterruptibly();
      try {
        lifecycle.useAwake();
        trail.record(
            AuditEvent.Type.DESKTOP_ACTION, Details.of(Keys.ACTION, request.kind()).with(details));
        lifecycle.use();
        display.perform(request, answer);
      } finally {
        turn.unlock();
      }
    } catch (InterruptedException e) {
      throw Threads.interrupted("waiting for the desktop");
    } finally {
      lifecycle.endCall();
    }
  }

  GuardedPort view(int sandboxPort) {
    GuardedPort port = forward.apply(sandboxPort);
    viewers.removeIf(viewer -> !viewer.isOpen());
    viewers.add(port);
    return port;
  }

  void stop() {
    viewers.forEach(GuardedPort::close);
    if (lifecycle.cause().isEmpty()) {
      perform(Message.of("stop"), Details.NONE, OutputStream.nullOutputStream());
    }
    inUse = false;
  }

  static SandboxException senseless() {
    return new SandboxException(
        Code.IO_FAILED, "The desktop's answer makes no sense. The workload may have changed it.");
  }
}
