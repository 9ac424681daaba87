package dev.cordon.sandbox.cli;

import dev.cordon.sandbox.Identity;
import dev.cordon.sandbox.Selector;
import dev.cordon.sandbox.SessionInfo;
import dev.cordon.sandbox.core.internal.fleet.Listed;
import dev.cordon.sandbox.internal.Require;
import dev.cordon.sandbox.internal.Text;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.stream.Collectors;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Parameters;

@Command(
    name = "sessions",
    description = "Lists or destroys the sessions of every JVM that shares a store.",
    preprocessor = AuditCommand.OptionsAnywhere.class,
    sortOptions = false,
    exitCodeListHeading = "Exit codes:%n",
    exitCodeList = {
      "0:done",
      "1:a teardown was not confirmed as clean",
      "125:Cordon itself failed"
    })
final class SessionsCommand implements Callable<Integer> {
  @Parameters(arity = "0..1", paramLabel = "list|destroy", description = "Default: list.")
  private String action = "list";

  @Mixin private SelectorOptions selector = new SelectorOptions();
  @Mixin private OperatorOptions options = new OperatorOptions();

  @Override
  public Integer call() {
    Require.that(
        action.matches("list|destroy"),
        "There is no action " + Text.quote(action) + ". Choose list or destroy.");
    try (OperatorOptions operator = options) {
      if (action.equals("destroy")) {
        Selector doomed = selector.required();
        return OperatorOptions.print(operator.control().destroy(doomed, operator.asker()));
      }
      Selector shown = selector.selector().orElse(Selector.all());
      operator.recordListing("sessions", shown);
      print(operator.control().list(shown));
      return 0;
    }
  }

  private static void print(List<Listed> sessions) {
    Table table =
        new Table("ID", "STATE", "AGENT", "TENANT", "USER", "OPENED", "EXPIRES", "JVM", "LABELS");
    for (Listed session : sessions) {
      SessionInfo info = session.info();
      Identity who = info.identity();
      table.add(
          info.id(),
          info.state(),
          who.agent(),
          who.tenant().orElse(""),
          who.user().orElse(""),
          session.since(),
          info.expiresAt(),
          session.jvm(),
          who.labels().entrySet().stream().map(Object::toString).collect(Collectors.joining(",")));
    }
    table.print();
  }
}
