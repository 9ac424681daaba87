package dev.cordon.sandbox.cli;

import static java.nio.charset.StandardCharsets.US_ASCII;

import dev.cordon.sandbox.Approval;
import dev.cordon.sandbox.ApprovalRequest;
import dev.cordon.sandbox.Approver;
import dev.cordon.sandbox.Command;
import dev.cordon.sandbox.internal.EgressRule;
import dev.cordon.sandbox.internal.Require;
import java.io.File;
import java.io.FileDescriptor;
import java.io.FileInputStream;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.security.SecureRandom;
import java.util.Locale;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * Asks on the controlling terminal.
 *
 * <p>A yes must end in a number that is drawn for each question and shown only once the workload's
 * output is held. So nothing typed ahead, no reply of the terminal to a query, and no answer to a
 * question that the workload printed itself can be one.
 */
final class TerminalApprover implements Approver {
  private static final File TERMINAL = new File("/dev/tty");
  // Output that is piped on may reach the terminal unfiltered. This ends an open control string,
  // and the VT52, printing and synchronized modes. It then restores the margins, the character set,
  // the style, line wrapping and the palette, and clears all below a new line.
  private static final String RESET =
      "\030\033\\\033<\033[4i\033[?2026l\033[!p\033(B\017\033[0m\033[?7h\033[?25h"
          + "\033]104\033\\\033]110\033\\\033]111\033\\\r\n\033[J";
  // For output that is still in such a pipe, and the terminal's replies to it.
  private static final int SETTLE_MILLIS = 150;
  private static final int MOST_ATTEMPTS = 5;

  private final OutputStream screen;
  private final Keyboard keyboard;
  private final HeldOutput stdout;
  private final HeldOutput stderr;
  private final boolean inputIsTerminal;
  private final SecureRandom random = new SecureRandom();
  private final Object asking = new Object();
  private @Nullable Thread asker;
  private boolean finished;

  private TerminalApprover() throws IOException {
    keyboard = new Keyboard(new FileInputStream(TERMINAL));
    screen = new FileOutputStream(TERMINAL, true);
    inputIsTerminal = isTerminal(0);
    stdout = new HeldOutput(new FileOutputStream(FileDescriptor.out), isTerminal(1));
    stderr = new HeldOutput(new FileOutputStream(FileDescriptor.err), isTerminal(2));
  }

  static TerminalApprover open() {
    try {
      return new TerminalApprover();
    } catch (IOException e) {
      throw Require.invalid(
          "--ask needs a terminal to ask on, and cannot open /dev/tty. Run it in one, or say"
              + " beforehand what may pass, with --allow, or with --learn and --ceiling.");
    }
  }

  /** Java 17 cannot ask this of a single stream. */
  private static boolean isTerminal(int descriptor) throws IOException {
    ProcessBuilder test = new ProcessBuilder("/bin/sh", "-c", "test -t " + descriptor).inheritIO();
    return test.start().onExit().join().exitValue() == 0;
  }

  /** Connects a command to this process's streams, in a way that a question can interrupt. */
  void connect(Command.Builder command) {
    command.stdoutTo(stdout).stderrTo(stderr);
    if (inputIsTerminal) {
      command.stdin(keyboard.share(new FileInputStream(FileDescriptor.in)));
    }
  }

  @Override
  public Approval ask(ApprovalRequest request) throws IOException, InterruptedException {
    // A question that was withdrawn may not have left the screen yet.
    synchronized (asking) {
      if (!begin()) {
        return Approval.unanswered("the command had ended.");
      }
      try {
        stdout.hold();
        stderr.hold();
        keyboard.take();
        Thread.sleep(SETTLE_MILLIS);
        keyboard.discardTyped();
        return converse(request);
      } catch (InterruptedException e) {
        show("\r\ncordon: that question has lapsed, so the request was denied\r\n");
        if (isFinished()) {
          return Approval.unanswered("the command ended first.");
        }
        throw e;
      } finally {
        end();
        keyboard.giveBack();
        stdout.release();
        stderr.release();
      }
    }
  }

  private Approval converse(ApprovalRequest request) throws IOException, InterruptedException {
    int number = 1000 + random.nextInt(9000);
    String once = "o" + number;
    String session = "s" + number;
    show(
        RESET
            + """
            cordon: the command wants to reach something that no rule allows. It chose this text:

                %s

              %s  allow this %s once
              %s  allow for the whole run: %s
              n      deny
            """
                .formatted(
                    request,
                    once,
                    request.method().isPresent() ? "request" : "connection",
                    session,
                    EgressRule.parse(request.rule()).shown())
                .replace("\n", "\r\n"));
    for (int attempt = 0; attempt < MOST_ATTEMPTS; attempt++) {
      show("cordon: type %s, %s or n, and Enter: ".formatted(once, session));
      // The line may start with something that was typed before the question.
      String line = keyboard.readLine().strip().toLowerCase(Locale.ROOT);
      if (line.endsWith(once)) {
        return Approval.once();
      } else if (line.endsWith(session)) {
        return Approval.forSession();
      } else if (line.matches("no?")) {
        return Approval.deny();
      }
    }
    show("cordon: that was no answer, so the request was denied\r\n");
    return Approval.unanswered("what was typed was not an answer.");
  }

  private void show(String text) throws IOException {
    screen.write(text.getBytes(US_ASCII));
  }

  private synchronized boolean begin() {
    asker = finished ? null : Thread.currentThread();
    return !finished;
  }

  private synchronized void end() {
    asker = null;
    // An interrupt that came too late would fail the sink that records the answer.
    Thread.interrupted();
  }

  private synchronized boolean isFinished() {
    return finished;
  }

  /** Withdraws an open question, and returns once the output that it held has been written. */
  void finish() {
    synchronized (this) {
      finished = true;
      Optional.ofNullable(asker).ifPresent(Thread::interrupt);
    }
    synchronized (asking) {
      stdout.release();
      stderr.release();
    }
  }
}
