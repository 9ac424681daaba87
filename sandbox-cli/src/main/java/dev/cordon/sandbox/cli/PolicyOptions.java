package dev.cordon.sandbox.cli;

import dev.cordon.sandbox.AuditSinks;
import dev.cordon.sandbox.Ceiling;
import dev.cordon.sandbox.Mount;
import dev.cordon.sandbox.SandboxException;
import dev.cordon.sandbox.SandboxSpec;
import dev.cordon.sandbox.core.PolicyFile;
import dev.cordon.sandbox.core.Sandboxes;
import dev.cordon.sandbox.core.internal.OwnFiles;
import dev.cordon.sandbox.core.internal.audit.SigningKeys;
import dev.cordon.sandbox.core.internal.egress.Observer;
import dev.cordon.sandbox.core.internal.engine.Platform;
import dev.cordon.sandbox.core.internal.policy.Quantities;
import dev.cordon.sandbox.internal.MountSources;
import dev.cordon.sandbox.internal.Require;
import dev.cordon.sandbox.internal.Text;
import java.io.File;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/** The options that say what a sandbox may do, for whom, and where that is recorded. */
final class PolicyOptions {
  // On Windows, a source may start with a drive.
  private static final Pattern MOUNT =
      Pattern.compile(
          (File.separatorChar == '/' ? "(" : "((?:[A-Za-z]:)?+")
              + "[^:]+):(?!r[ow]$)([^:]+)(:r[ow])?");

  @Option(names = "--policy", paramLabel = "FILE", description = "A policy in YAML or JSON.")
  private @Nullable Path policy;

  @Option(
      names = "--ceiling",
      paramLabel = "FILE",
      description = "Refuses a policy or an option that asks for more than this file permits.")
  private @Nullable Path ceilingFile;

  private @Nullable Ceiling ceiling;

  @Mixin private BackendOption backend = new BackendOption();

  @Mixin private StoreOption store = new StoreOption();

  @Option(
      names = "--workspace",
      paramLabel = "NAME",
      description = "Keeps /workspace and the home folder in the store, under this name.")
  private @Nullable String workspace;

  private boolean hasWorkspace;

  @Option(
      names = "--allow",
      paramLabel = "RULE",
      description = "Adds to the allowlist, such as example.com or \"GET api.example.com/v1\".")
  private List<String> rules = new ArrayList<>();

  @Option(names = "--agent", paramLabel = "ID", description = "Whom it runs for. Default: cli.")
  private String agent = "cli";

  @Option(names = "--tenant", paramLabel = "ID", description = "The tenant that it runs for.")
  private @Nullable String tenant;

  @Option(names = "--user", paramLabel = "ID", description = "The user that it runs for.")
  private @Nullable String user;

  @Option(
      names = "--audit",
      paramLabel = "FILE",
      description = "Appends the audit events to a file, as OCSF JSON lines.")
  private @Nullable Path audit;

  @Option(
      names = "--audit-key",
      paramLabel = "FILE",
      description = "Signs the audit events with this private key, in PEM.")
  private @Nullable Path auditKey;

  @Option(
      names = "--image",
      paramLabel = "REF",
      description =
          "An OCI image. Default: this machine's programs, or on Docker and Kubernetes"
              + " python:3.13-trixie.")
  private @Nullable String image;

  @Option(
      names = "--mount",
      paramLabel = "SRC:DST[:rw]",
      description = "Shows a folder in the sandbox. With :rw, its changes come back at the end.")
  private List<String> mounts = new ArrayList<>();

  @Option(
      names = "--protect",
      paramLabel = "PATH",
      description = "Lets no change come back to this file or folder, which lies in a :rw mount.")
  private List<Path> protectedPaths = new ArrayList<>();

  @Option(
      names = "--sync-timeout",
      paramLabel = "TIME",
      description = "How long to wait for the changes in :rw mounts. Default: 10m.")
  private String syncTimeout = "10m";

  private Platform platform = Platform.SYSTEM;

  Sandboxes sandboxes() {
    Sandboxes.Builder sandboxes =
        Sandboxes.builder(backend.backend()).syncTimeout(duration("--sync-timeout", syncTimeout));
    sandboxes.platform(platform);
    ceiling().ifPresent(sandboxes::ceiling);
    store.forSessions(hasWorkspace).ifPresent(sandboxes::store);
    if (auditKey != null) {
      Require.that(audit != null, "--audit-key signs the events of --audit. Add --audit FILE.");
      sandboxes.signAudit(SigningKeys.readPrivate(OwnFiles.addKey(auditKey)));
    }
    return (audit == null ? sandboxes : sandboxes.audit(AuditSinks.jsonLines(audit))).build();
  }

  void observe(Observer observer) {
    platform =
        new Platform() {
          @Override
          public Observer observer() {
            return observer;
          }
        };
  }

  @Nullable Path policyFile() {
    return policy;
  }

  List<Path> otherFiles() {
    return Stream.of(ceilingFile, audit, auditKey).filter(Objects::nonNull).toList();
  }

  /** Reads the file once, since it may be a pipe. */
  Optional<Ceiling> ceiling() {
    if (ceiling == null && ceilingFile != null) {
      ceiling = PolicyFile.readCeiling(ceilingFile);
    }
    return Optional.ofNullable(ceiling);
  }

  SandboxSpec spec() {
    SandboxSpec.Builder spec = policy == null ? SandboxSpec.builder() : PolicyFile.read(policy);
    if (image != null) {
      spec.image(image);
    }
    if (tenant != null) {
      spec.tenant(tenant);
    }
    Optional.ofNullable(user).ifPresent(spec::user);
    Optional.ofNullable(workspace).ifPresent(spec::workspace);
    hasWorkspace = spec.agent(agent).build().workspace().isPresent();
    Require.that(
        !hasWorkspace || store.isGiven(), "A workspace is kept in a store. Add --store DIR.");
    List<Mount> given = mounts.stream().map(PolicyOptions::mount).toList();
    for (Path path : protectedPaths) {
      Path absolute = path.toAbsolutePath().normalize();
      Require.that(
          mounts.stream()
              .map(PolicyOptions::mount)
              .anyMatch(mount -> !MountSources.protecting(mount, absolute).equals(mount)),
          "--protect "
              + Text.quote(path.toString())
              + " is not inside a folder given with --mount SRC:DST:rw. Give its path on this"
              + " machine, as in --protect .git/hooks.");
      given = given.stream().map(mount -> MountSources.protecting(mount, absolute)).toList();
    }
    given.forEach(spec::mount);
    return spec.agent(agent).allow(rules.toArray(String[]::new)).build();
  }

  static Duration duration(String option, String text) {
    try {
      return Quantities.duration(text);
    } catch (SandboxException e) {
      throw new SandboxException(e.code(), option + " " + Text.quote(text) + ": " + e.getMessage());
    }
  }

  private static Mount mount(String text) {
    Matcher parts = MOUNT.matcher(text);
    Require.that(
        parts.matches(),
        "--mount " + Text.quote(text) + " must be SRC:DST or SRC:DST:rw, as in ./data:/data.");
    return text.endsWith(":rw")
        ? Mount.writable(Path.of(parts.group(1)), parts.group(2))
        : Mount.readOnly(Path.of(parts.group(1)), parts.group(2));
  }
}
