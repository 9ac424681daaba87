package dev.cordon.sandbox.cli;

import dev.cordon.sandbox.Ceiling;
import dev.cordon.sandbox.Denial;
import dev.cordon.sandbox.SandboxException;
import dev.cordon.sandbox.SandboxSpec;
import dev.cordon.sandbox.core.PolicyFile;
import dev.cordon.sandbox.core.internal.egress.MissingRule;
import dev.cordon.sandbox.internal.EgressRule;
import dev.cordon.sandbox.internal.Require;
import dev.cordon.sandbox.internal.Text;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.IntSupplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The options that have a run write the policy that it needed. */
final class LearnOptions {
  @Option(
      names = "--learn",
      paramLabel = "FILE",
      description =
          "Writes the policy with the narrowest rules that the run needed. Lets through what"
              + " --ceiling permits, or what you approve with --ask.")
  private @Nullable Path target;

  @Option(
      names = "--learn-public",
      description = "With --learn, lets the command reach every public host. Trust it first.")
  private boolean everyPublicHost;

  private @Nullable Runnable writing;

  /** Returns the spec to run under, which is wider than the given one while learning. */
  SandboxSpec prepare(SandboxSpec given, PolicyOptions options, List<String> command) {
    if (target == null) {
      Require.that(!everyPublicHost, "--learn-public needs --learn FILE, to write the policy to.");
      return given;
    }
    Optional<List<EgressRule>> ceiling =
        options.ceiling().map(Ceiling::allowlist).map(EgressRule::parseAll);
    String[] opened = opened(ceiling, given.approver().isPresent());
    LearnedFile file = new LearnedFile(target, options.policyFile(), options.otherFiles());
    LearnedRules learned = new LearnedRules(given, ceiling.orElse(List.of()));
    options.observe(learned);
    List<String> fromOptions = new ArrayList<>(given.allowlist());
    Optional.ofNullable(options.policyFile())
        .ifPresent(
            own -> fromOptions.removeAll(PolicyFile.read(own).agent("cli").build().allowlist()));
    writing = () -> write(file, learned, fromOptions, command + " " + given.env());
    // Methods and paths are known only where TLS is read.
    return given.toBuilder().allow(opened).inspectAllTls().build();
  }

  private String[] opened(Optional<List<EgressRule>> ceiling, boolean asks) {
    if (ceiling.isEmpty()) {
      Require.that(
          asks || everyPublicHost,
          "--learn lets nothing through by itself. Add --ceiling FILE for what that permits, --ask"
              + " to decide on each request, or --learn-public for every public host.");
      return everyPublicHost ? new String[] {"<public>", "http://<public>"} : new String[0];
    }
    boolean permitsPublic = ceiling.get().stream().anyMatch(EgressRule::isPublic);
    Require.that(
        permitsPublic || !everyPublicHost,
        "The ceiling does not permit <public>. Leave out --learn-public, or have it raised.");
    if (permitsPublic && !everyPublicHost && !asks) {
      Cordon.say("the ceiling's <public> is not let through. For that, add --learn-public");
    }
    return ceiling.get().stream()
        .filter(rule -> rule.isPublic() ? everyPublicHost : !asks)
        .map(EgressRule::toString)
        .toArray(String[]::new);
  }

  /** Runs the command, and writes the policy however that ends, at Ctrl-C too. */
  int around(IntSupplier run) {
    if (target != null) {
      Runtime.getRuntime().addShutdownHook(new Thread(this::finish, "cordon-learn"));
    }
    int code;
    boolean written;
    try {
      code = run.getAsInt();
    } finally {
      written = finish();
    }
    return written ? code : Cordon.OWN_FAILURE;
  }

  /** Whoever comes second waits for the first, so that the JVM does not exit in the middle. */
  private synchronized boolean finish() {
    try {
      Optional.ofNullable(writing).ifPresent(Runnable::run);
      return true;
    } catch (SandboxException e) {
      Cordon.say(String.valueOf(e.getMessage()));
      return false;
    } finally {
      writing = null;
    }
  }

  private static void write(
      LearnedFile file, LearnedRules learned, List<String> fromOptions, String clues) {
    List<String> rules = Stream.concat(fromOptions.stream(), learned.rules().stream()).toList();
    List<EgressRule> parsed = EgressRule.parseAll(rules);
    List<Denial> denials = MissingRule.correct(learned.denials(), clues);
    List<String> comments = denials.stream().map(denial -> comment(denial, parsed)).toList();
    rules.forEach(rule -> Cordon.say("learned: " + rule));
    file.write(rules, comments);
    Cordon.say(
        "wrote %s with %s. Read it before you use it."
            .formatted(file, Text.count(rules.size(), "new rule")));
    for (Denial denial : denials) {
      if (denial.reason() == Denial.Reason.REFUSED && isAllowedBy(parsed, denial)) {
        Cordon.say(
            "you refused %s, but a learned rule allows it, since a rule covers all below its path"
                .formatted(EgressRule.parse(denial.rule().orElseThrow()).shown()));
      }
    }
    if (!comments.isEmpty() && !file.takesComments()) {
      Cordon.say("JSON has no comments, so the file says nothing of what was denied");
    }
    if (learned.isIncomplete()) {
      Cordon.say("the run needed too many rules, and some are missing. Allow folders or hosts");
    }
  }

  private static boolean isAllowedBy(List<EgressRule> rules, Denial denial) {
    return denial.rule().flatMap(EgressRule::tryParse).filter(r -> r.isWithin(rules)).isPresent();
  }

  private static String comment(Denial denial, List<EgressRule> rules) {
    return "Denied (%s)%s: %s"
        .formatted(
            denial.reason(),
            isAllowedBy(rules, denial) ? ", but allowed by a learned rule" : "",
            denial.rule().orElseGet(denial::message));
  }
}
