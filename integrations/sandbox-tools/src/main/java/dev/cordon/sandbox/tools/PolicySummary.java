package dev.cordon.sandbox.tools;

import dev.cordon.sandbox.Credential;
import dev.cordon.sandbox.HostFunction;
import dev.cordon.sandbox.Limits;
import dev.cordon.sandbox.SandboxSpec;
import dev.cordon.sandbox.core.internal.function.Signature;
import dev.cordon.sandbox.internal.EgressRule;
import dev.cordon.sandbox.internal.Places;
import dev.cordon.sandbox.internal.Text;
import java.util.List;
import java.util.StringJoiner;
import java.util.stream.Collectors;

/** What a sandbox may reach and use, in words for a model. No secret or pinned address is in it. */
record PolicySummary(
    List<String> allowlist,
    List<Credential> credentials,
    Limits limits,
    boolean asRoot,
    boolean asks,
    boolean lasts,
    List<HostFunction> functions) {
  static final String UNKNOWN =
      "The network is closed except for an allowlist. A result says what was denied, and trying"
          + " again will not help.";

  private static final int MOST_NAMED = 30;

  static PolicySummary of(SandboxSpec spec) {
    return new PolicySummary(
        spec.allowlist(),
        spec.credentials(),
        spec.limits(),
        spec.runsAsRoot(),
        spec.approver().isPresent(),
        spec.workspace().isPresent(),
        spec.functions());
  }

  String describe() {
    StringJoiner text = new StringJoiner(" ");
    if (allowlist.stream().anyMatch(rule -> rule.contains(EgressRule.PUBLIC))) {
      text.add(
          "The network is open as follows (HTTPS unless it says otherwise), where <public> means"
              + " any host on the public internet, by its name.");
    } else if (allowlist.isEmpty() && credentials.isEmpty()) {
      text.add(
          asks
              ? "No host is allowed beforehand."
              : "There is no network access, so nothing can be downloaded or installed.");
    } else {
      text.add("The network is closed except as follows (HTTPS unless it says otherwise).");
    }
    if (!allowlist.isEmpty()) {
      text.add("Allowed: " + list(allowlist) + ".");
    }
    for (Credential credential : credentials) {
      boolean hasStandIn = credential.kind() != Credential.Kind.CERTIFICATE;
      text.add(
          "For %s, %s%s."
              .formatted(
                  list(credential.scope()),
                  Places.usage(credential),
                  hasStandIn ? ", from the environment" : ""));
    }
    if (asks) {
      text.add(
          "A request to an unlisted host may be held for approval, so leave time for that and ask"
              + " only for what the task needs. If it is refused, do not try it again.");
    }
    if (lasts) {
      text.add(
          "Files in /workspace and the home folder are kept if the sandbox is replaced, so put what"
              + " must last there.");
    }
    if (asRoot) {
      text.add(
          "You are root, and can install system packages from an allowed mirror without sudo.");
    }
    return text.add(
            "Limits: %s of memory, %s of disk, %s a call."
                .formatted(
                    Text.size(limits.memory()),
                    Text.size(limits.disk()),
                    Text.duration(limits.commandTimeout())))
        .toString();
  }

  /** Returns what to add to the description of the tool that runs code, or nothing. */
  String describeFunctions(boolean hasShell) {
    if (functions.isEmpty()) {
      return "";
    }
    String first = functions.get(0).name();
    return ("\n"
                + "Code can call the application's functions below, with no network. Loop over them"
                + " in one call, and print only what you need. Python: `from cordon import %1$s`,"
                + " then a plain call. JavaScript: `await require(\"cordon\").%1$s({...})`."
                + (hasShell ? " Shell: `cordon %1$s '{...}'`." : "")
                + " Each returns a JSON value or raises"
                + " HostFunctionError.\n")
            .formatted(first)
        + functions.stream().map(Signature::describe).collect(Collectors.joining("\n"));
  }

  private static String list(List<String> rules) {
    return rules.stream().limit(MOST_NAMED).collect(Collectors.joining("; "))
        + (rules.size() > MOST_NAMED ? "; and " + (rules.size() - MOST_NAMED) + " more" : "");
  }
}
