package dev.cordon.sandbox.cli;

import dev.cordon.sandbox.SandboxSpec;
import dev.cordon.sandbox.core.PolicyFile;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The options that say what a sandbox may do, and for whom. */
final class PolicyOptions {
  @Option(names = "--policy", paramLabel = "FILE", description = "A policy in YAML or JSON.")
  private @Nullable Path policy;

  @Option(
      names = "--allow",
      paramLabel = "RULE",
      description = "Adds to the allowlist, such as example.com or \"GET api.example.com/v1\".")
  private List<String> rules = new ArrayList<>();

  @Option(names = "--agent", paramLabel = "ID", description = "Whom it runs for. Default: cli.")
  private String agent = "cli";

  SandboxSpec spec() {
    SandboxSpec.Builder spec = policy == null ? SandboxSpec.builder() : PolicyFile.read(policy);
    return spec.agent(agent).allow(rules.toArray(String[]::new)).build();
  }
}
