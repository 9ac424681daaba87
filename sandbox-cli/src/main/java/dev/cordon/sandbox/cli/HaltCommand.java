package dev.cordon.sandbox.cli;

import dev.cordon.sandbox.Selector;
import dev.cordon.sandbox.TeardownReport;
import dev.cordon.sandbox.core.internal.fleet.Halt;
import dev.cordon.sandbox.internal.Require;
import dev.cordon.sandbox.internal.Text;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

@Command(
    name = "halt",
    description = {
      "Ends the matching sessions of every JVM that shares a store, and refuses new ones until"
          + " \"cordon release\".",
      "With --list, shows the halts in force instead."
    },
    sortOptions = false,
    exitCodeListHeading = "Exit codes:%n",
    exitCodeList = {
      "0:done",
      "1:the halt is in force, but a teardown was not confirmed as clean",
      "125:Cordon itself failed"
    })
final class HaltCommand implements Callable<Integer> {
  @Option(names = "--list", description = "Shows the halts in force, and halts nothing.")
  private boolean list;

  @Mixin private SelectorOptions selector = new SelectorOptions();
  @Mixin private OperatorOptions options = new OperatorOptions();

  @Override
  public Integer call() {
    try (OperatorOptions operator = options) {
      if (list) {
        Require.that(selector.selector().isEmpty(), "--list shows every halt. Give no selector.");
        operator.recordListing("halts", Selector.all());
        print(operator.control().halts());
        return 0;
      }
      Selector halted = selector.required();
      Require.that(
          !halted.namesAnId(),
          "No new session can have that id. To end one, use: cordon sessions destroy --id ID");
      List<TeardownReport> reports = operator.control().halt(halted, operator.asker());
      System.out.println("Halted " + Text.printable(halted.toString()) + ".");
      return OperatorOptions.print(reports);
    }
  }

  static void print(List<Halt> halts) {
    Table table = new Table("HALTED", "SINCE", "BY", "REASON");
    for (Halt halt : halts) {
      table.add(
          halt.selector(),
          halt.since(),
          halt.asker(),
          Objects.requireNonNullElse(halt.asker().reason(), ""));
    }
    table.print();
  }
}
