package dev.cordon.sandbox.tools;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.cordon.sandbox.SandboxException;
import dev.cordon.sandbox.SandboxSession;
import dev.cordon.sandbox.internal.GuestPath;
import dev.cordon.sandbox.internal.Require;
import dev.cordon.sandbox.internal.Text;
import dev.cordon.sandbox.tools.internal.Baseline;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.OutputStream;

/**
 * The state of a sandbox's folder at one moment, from which to get a diff that {@code git apply}
 * accepts.
 *
 * <pre>{@code
 * try (WorkspaceMark mark = WorkspaceMark.of(tools.session(chat))) {
 *   // The model works.
 *   String diff = mark.diff(tools.session(chat));
 * }
 * }</pre>
 *
 * <p>It needs no Git in the sandbox. The files are copied to a temporary file of this machine,
 * where the workload cannot change them, until the mark is closed. It outlives its session.
 */
public final class WorkspaceMark implements AutoCloseable {
  private static final int LARGEST_IN_MEMORY = 16 << 20;

  private final Baseline baseline;
  private volatile boolean closed;

  private WorkspaceMark(SandboxSession session, String folder, boolean usesRules) {
    try {
      baseline = new Baseline(session, GuestPath.absolute(folder), usesRules);
    } catch (IOException e) {
      throw failure("mark " + Text.quote(folder), e);
    }
  }

  /** Marks {@code /workspace}, but for {@code .git} and what {@code .gitignore} files name. */
  public static WorkspaceMark of(SandboxSession session) {
    return of(session, ".");
  }

  /** Like {@link #of(SandboxSession)}, for a folder at which the diff's paths then start. */
  public static WorkspaceMark of(SandboxSession session, String folder) {
    return new WorkspaceMark(session, folder, true);
  }

  /** Marks a folder with its ignored files, so that no {@code .gitignore} can hide a change. */
  public static WorkspaceMark includingIgnored(SandboxSession session, String folder) {
    return new WorkspaceMark(session, folder, false);
  }

  /**
   * Returns the diff from the mark to the same folder in this session. It is empty if nothing has
   * changed.
   *
   * @throws SandboxException if it is over 16 MiB, or a file cannot be read
   */
  public String diff(SandboxSession session) {
    ByteArrayOutputStream whole =
        new ByteArrayOutputStream() {
          @Override
          public synchronized void write(byte[] bytes, int offset, int length) {
            if (size() + length > LARGEST_IN_MEMORY) {
              throw new SandboxException(
                  SandboxException.Code.LIMIT_EXCEEDED,
                  "The diff is over 16 MiB. Write it to a stream with diff(session, out).");
            }
            super.write(bytes, offset, length);
          }
        };
    diff(session, whole);
    return whole.toString(UTF_8);
  }

  /** Writes a diff of any size, in UTF-8. The stream is not closed. */
  public void diff(SandboxSession session, OutputStream out) {
    Require.that(!closed, "The mark is closed. Get the diff before closing it.");
    try {
      baseline.diff(session, out);
    } catch (IOException e) {
      throw failure("write the diff", e);
    }
  }

  /** Deletes the copy of the files. */
  @Override
  public void close() {
    closed = true;
    try {
      baseline.close();
    } catch (IOException e) {
      throw failure("delete the mark's file", e);
    }
  }

  private static SandboxException failure(String doing, IOException e) {
    return new SandboxException(
        SandboxException.Code.IO_FAILED,
        "Cannot " + doing + ": " + Text.printable(e.toString()),
        e);
  }
}
