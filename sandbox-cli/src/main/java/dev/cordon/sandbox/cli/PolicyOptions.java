package dev.cordon.sandbox.cli;

import dev.cordon.sandbox.AuditSinks;
import dev.cordon.sandbox.Mount;
import dev.cordon.sandbox.SandboxSpec;
import dev.cordon.sandbox.core.PolicyFile;
import dev.cordon.sandbox.core.Sandboxes;
import dev.cordon.sandbox.gvisor.Gvisor;
import dev.cordon.sandbox.internal.Require;
import dev.cordon.sandbox.internal.Text;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The options that say what a sandbox may do, for whom, and where that is recorded. */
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

  @Option(
      names = "--audit",
      paramLabel = "FILE",
      description = "Appends the audit events to a file, as OCSF JSON lines.")
  private @Nullable Path audit;

  @Option(
      names = "--image",
      paramLabel = "REF",
      description = "An OCI image with Python. Default: this machine's programs.")
  private @Nullable String image;

  @Option(
      names = "--mount",
      paramLabel = "SRC:DST[:rw]",
      description = "Shows a folder in the sandbox. With :rw, its changes come back at the end.")
  private List<String> mounts = new ArrayList<>();

  Sandboxes sandboxes() {
    Sandboxes.Builder sandboxes =
        Sandboxes.builder(Gvisor.builder().onPull(ImagesCommand.progress()).build());
    return (audit == null ? sandboxes : sandboxes.audit(AuditSinks.jsonLines(audit))).build();
  }

  SandboxSpec spec() {
    SandboxSpec.Builder spec = policy == null ? SandboxSpec.builder() : PolicyFile.read(policy);
    if (image != null) {
      spec.image(image);
    }
    mounts.forEach(text -> spec.mount(mount(text)));
    return spec.agent(agent).allow(rules.toArray(String[]::new)).build();
  }

  private static Mount mount(String text) {
    Require.that(
        text.matches("[^:]+:(?!r[ow]$)[^:]+(:r[ow])?"),
        "--mount " + Text.quote(text) + " must be SRC:DST or SRC:DST:rw, as in ./data:/data.");
    String[] parts = text.split(":", -1);
    return text.endsWith(":rw")
        ? Mount.writable(Path.of(parts[0]), parts[1])
        : Mount.readOnly(Path.of(parts[0]), parts[1]);
  }
}
