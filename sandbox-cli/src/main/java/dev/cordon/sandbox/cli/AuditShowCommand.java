package dev.cordon.sandbox.cli;

import dev.cordon.sandbox.core.internal.audit.AuditReader;
import dev.cordon.sandbox.core.internal.audit.StoredEvent;
import dev.cordon.sandbox.core.internal.audit.Timeline;
import dev.cordon.sandbox.internal.Text;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
    name = "show",
    preprocessor = AuditCommand.OptionsAnywhere.class,
    description = {
      "Prints a timeline of the events. Only \"verify\" notices missing lines.",
      "Exits with 1 if a line is unreadable or edited, or if there is nothing to show."
    })
final class AuditShowCommand implements Callable<Integer> {
  @Option(names = "--session", paramLabel = "ID", description = "Show only this session.")
  private @Nullable String session;

  @Parameters(paramLabel = "FILE", arity = "1..*", description = "The logs, oldest first.")
  private List<Path> files = new ArrayList<>();

  private final Timeline timeline = new Timeline(System.out::println);
  private boolean shown;
  private boolean faulty;

  @Override
  public Integer call() {
    AuditReader.read(files, this::show, this::fault);
    if (!shown) {
      fault(
          "There is no event"
              + (session == null ? "" : " of session " + Text.quote(session))
              + ".");
    }
    return faulty ? 1 : 0;
  }

  private void show(StoredEvent event) {
    if (!event.intact()) {
      fault(event.position().fault("The line does not match its hash. It was edited."));
    }
    if (session == null || session.equals(event.sessionId())) {
      timeline.add(event);
      shown = true;
    }
  }

  private void fault(String fault) {
    Cordon.say(fault);
    faulty = true;
  }
}
