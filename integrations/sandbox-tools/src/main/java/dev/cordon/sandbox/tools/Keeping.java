package dev.cordon.sandbox.tools;

import dev.cordon.sandbox.Restored;
import dev.cordon.sandbox.SandboxException;
import dev.cordon.sandbox.SandboxSession;
import dev.cordon.sandbox.TeardownReport;
import dev.cordon.sandbox.internal.Text;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** Saves a conversation's workspace, and tells the model what has been kept and what has not. */
final class Keeping {
  private static final int MOST_NAMED = 5;

  private Keeping() {}

  /** Returns what the model must know of a session that has just opened. */
  static Optional<String> notice(
      SandboxSession session, boolean fromSnapshot, @Nullable String lastEnd) {
    Restored found = session.restored().orElse(Restored.of(Restored.Kept.NOTHING, true));
    String fresh =
        "This is a new sandbox"
            + (lastEnd == null ? ". " : ", since the last one " + lastEnd + ". ");
    String rest =
        fromSnapshot
            ? " All else is as in the snapshot that it starts from."
            : " Variables, processes, system packages and files elsewhere, as in /tmp, are gone.";
    return switch (found.kept()) {
      case VARIABLES ->
          Optional.of(
              "The sandbox was saved and has been brought back. Its files, its processes and its"
                  + " Python and Bash variables are kept. JavaScript variables and open connections"
                  + " are gone.");
      case FILES ->
          Optional.of(
              fresh
                  + "The files in /workspace and the home folder are kept, with the packages"
                  + " installed there"
                  + (found.isComplete()
                      ? "."
                      : ", as they were last saved. What changed after that save is lost, such as"
                          + " the work of a call that got no result.")
                  + rest);
      case EXPIRED ->
          Optional.of(
              fresh
                  + "The files of earlier calls went unused for too long, and have been deleted."
                  + rest);
      default ->
          lastEnd == null && found.isComplete()
              ? Optional.empty()
              : Optional.of(
                  fresh
                      + (!fromSnapshot
                          ? "State was lost: its variables, files and processes are gone."
                          : "It starts from a saved snapshot, so the files, the processes and the"
                              + " Python and Bash variables of that moment are here. Whatever was"
                              + " done after it was saved is gone."));
    };
  }

  /** Saves what a call has changed. If that fails, the result says so and is an error. */
  static void save(SandboxSession session, Report report) {
    try {
      Map<String, String> leftOut = session.saveWorkspace().leftOut();
      if (!leftOut.isEmpty()) {
        report.notice(
            leftOut.entrySet().stream()
                .limit(MOST_NAMED)
                .map(path -> Text.quote(path.getKey()) + " (" + path.getValue() + ")")
                .collect(
                    Collectors.joining(
                        ", ",
                        "The workspace was saved, but for ",
                        leftOut.size() > MOST_NAMED ? " and more." : ".")));
      }
    } catch (SandboxException e) {
      switch (e.code()) {
        case INTERRUPTED -> throw e;
        case SESSION_ENDED -> {
          if (!wasSavedAtTheEnd(session)) {
            report.fail("What this call changed was not saved, and is lost with the sandbox.");
          }
        }
        // Only this one is the model's to mend. The others' words are for the operator.
        case LIMIT_EXCEEDED ->
            report.fail("What this call changed is not saved yet. " + e.getMessage());
        case PAUSED ->
            report.fail(
                "The sandbox is paused, so anything that this call changed is not saved yet.");
        default ->
            report.fail(
                "What this call changed is in the sandbox, but could not be saved. It is lost if"
                    + " the sandbox ends before a later call saves it.");
      }
    }
  }

  private static boolean wasSavedAtTheEnd(SandboxSession session) {
    session.close();
    return session
        .teardown()
        .filter(end -> !end.failures().containsKey(TeardownReport.Check.WORKSPACE_SAVED))
        .isPresent();
  }
}
