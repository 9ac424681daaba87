package dev.cordon.sandbox.cli;

import dev.cordon.sandbox.Selector;
import dev.cordon.sandbox.core.internal.fleet.Control;
import dev.cordon.sandbox.core.internal.fleet.Halt;
import dev.cordon.sandbox.internal.Text;
import java.util.List;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;

@Command(
    name = "release",
    description = "Lifts the halt that was given the same selector, and shows any that remain.",
    sortOptions = false,
    exitCodeListHeading = "Exit codes:%n",
    exitCodeList = {"0:done", "1:there was no such halt", "125:Cordon itself failed"})
final class ReleaseCommand implements Callable<Integer> {
  @Mixin private SelectorOptions selector = new SelectorOptions();
  @Mixin private OperatorOptions options = new OperatorOptions();

  @Override
  public Integer call() {
    try (OperatorOptions operator = options) {
      Selector halted = selector.required();
      Control control = operator.control();
      boolean released = control.release(halted, operator.asker());
      System.out.println(
          (released ? "Released " : "There is no halt for exactly ")
              + Text.printable(halted.toString())
              + ".");
      List<Halt> left = control.halts();
      if (!left.isEmpty()) {
        System.out.println("Still in force:");
        HaltCommand.print(left);
      }
      return released ? 0 : 1;
    }
  }
}
