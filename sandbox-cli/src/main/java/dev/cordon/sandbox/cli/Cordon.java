package dev.cordon.sandbox.cli;

import dev.cordon.sandbox.SandboxException;
import java.util.Objects;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.ScopeType;

/** The entry point of {@code bin/cordon}. */
@Command(
    name = "cordon",
    description = "Runs code that you do not trust, in a sandbox, under an allowlist.",
    mixinStandardHelpOptions = true,
    scope = ScopeType.INHERIT,
    versionProvider = Cordon.Version.class,
    subcommands = {
      RunCommand.class,
      McpCommand.class,
      SessionsCommand.class,
      HaltCommand.class,
      ReleaseCommand.class,
      WorkspacesCommand.class,
      DoctorCommand.class,
      PrepareCommand.class,
      AuditCommand.class,
      ImagesCommand.class,
      ProveCommand.class
    })
final class Cordon {
  static final int OWN_FAILURE = 125;

  private Cordon() {}

  /** Runs one subcommand and exits with its code. */
  public static void main(String[] args) {
    System.exit(execute(args));
  }

  static int execute(String... args) {
    return new CommandLine(new Cordon())
        .setCaseInsensitiveEnumValuesAllowed(true)
        // What follows the program's name is the workload's, "@file" and "-h" included.
        .setExpandAtFiles(false)
        .setStopAtPositional(true)
        .setParameterExceptionHandler(
            (e, given) ->
                fail(
                    e.getMessage()
                        + ". See \""
                        + e.getCommandLine().getCommandSpec().qualifiedName()
                        + " --help\"."))
        .setExecutionExceptionHandler(
            (e, command, parsed) ->
                fail(e instanceof SandboxException ? String.valueOf(e.getMessage()) : "" + e))
        .execute(args);
  }

  static void say(String message) {
    System.err.println("cordon: " + message);
  }

  private static int fail(String message) {
    say(message);
    return OWN_FAILURE;
  }

  static final class Version implements CommandLine.IVersionProvider {
    @Override
    public String[] getVersion() {
      String version = SandboxException.class.getPackage().getImplementationVersion();
      return new String[] {"cordon " + Objects.requireNonNullElse(version, "(unpackaged)")};
    }
  }
}
