package dev.cordon.sandbox.cli;

import java.util.Map;
import java.util.Stack;
import picocli.CommandLine.Command;
import picocli.CommandLine.IParameterPreprocessor;
import picocli.CommandLine.Model.ArgSpec;
import picocli.CommandLine.Model.CommandSpec;

@Command(
    name = "audit",
    description = "Reads audit logs.",
    subcommands = {AuditVerifyCommand.class, AuditShowCommand.class, AuditExportCommand.class})
final class AuditCommand {
  /** Lets options follow the files. Elsewhere, what follows a positional is the workload's. */
  static final class OptionsAnywhere implements IParameterPreprocessor {
    @Override
    public boolean preprocess(
        Stack<String> arguments, CommandSpec command, ArgSpec argument, Map<String, Object> info) {
      command.parser().stopAtPositional(false);
      return false;
    }
  }
}
