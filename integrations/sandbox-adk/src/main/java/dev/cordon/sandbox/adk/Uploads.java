package dev.cordon.sandbox.adk;

import dev.cordon.sandbox.SandboxException;
import dev.cordon.sandbox.SandboxSession;
import dev.cordon.sandbox.internal.Text;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.WeakHashMap;

/**
 * Which sandbox has been given which file. Each is given once, so that what code did to it stays,
 * and a sandbox that replaces a lost one is given them all again.
 */
final class Uploads {
  private final Map<SandboxSession, Set<String>> given =
      Collections.synchronizedMap(new WeakHashMap<>());

  /** Writes the files that are new to this sandbox, and returns a notice for each that failed. */
  List<String> deliver(SandboxSession session, List<Upload> uploads) {
    Set<String> keys = given.computeIfAbsent(session, unused -> new HashSet<>());
    List<String> notices = new ArrayList<>();
    // Parallel agents share a session, and neither may run its code before the files are there.
    synchronized (keys) {
      for (Upload upload : uploads) {
        if (keys.contains(upload.key())) {
          continue;
        }
        try {
          session.files().write(upload.name(), upload.content().get());
        } catch (SandboxException e) {
          if (e.code() == SandboxException.Code.INTERRUPTED) {
            throw e;
          }
          // The attachment stays in the history, so throwing would fail every later turn too.
          notices.add(
              "[notice] " + Text.quote(upload.name()) + " was not uploaded. " + e.getMessage());
        }
        keys.add(upload.key());
      }
    }
    return notices;
  }
}
