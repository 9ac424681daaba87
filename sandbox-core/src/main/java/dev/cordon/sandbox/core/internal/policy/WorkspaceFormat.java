package dev.cordon.sandbox.core.internal.policy;

import dev.cordon.sandbox.Ceiling;
import dev.cordon.sandbox.Workspace;
import java.time.Duration;
import java.util.List;

/** Reads a policy's {@code workspace} and a ceiling's {@code workspaces}. */
final class WorkspaceFormat {
  private WorkspaceFormat() {}

  static Workspace read(Value value) {
    if (!(value.node() instanceof Node.Mapping)) {
      return value.as(Workspace::named);
    }
    Section section =
        new Section(value, List.of("name", "ttl", "maxSize", "wait", "keepVariables"));
    Workspace sized =
        limited(
            section.require("name", "what the workspace is kept under.").as(Workspace::named),
            section,
            "ttl");
    Workspace workspace =
        section
            .find("wait")
            .map(
                wait ->
                    wait.as(
                        text ->
                            sized.waitingUpTo(
                                text.matches("0+[a-z]*")
                                    ? Duration.ZERO
                                    : Quantities.duration(text))))
            .orElse(sized);
    return section.isTrue("keepVariables") ? workspace.keepingVariables() : workspace;
  }

  static void permit(Value value, Ceiling.Builder ceiling) {
    if (value.node() instanceof Node.Mapping) {
      Workspace most =
          limited(
              Workspace.named("any"), new Section(value, List.of("maxTtl", "maxSize")), "maxTtl");
      ceiling.workspaces(most.ttl(), most.maxSize());
    } else if (value.isTrue()) {
      ceiling.workspaces();
    }
  }

  private static Workspace limited(Workspace plain, Section section, String ttlKey) {
    Workspace expiring =
        section
            .find(ttlKey)
            .map(ttl -> ttl.as(text -> plain.expiringAfter(Quantities.duration(text))))
            .orElse(plain);
    return section
        .find("maxSize")
        .map(size -> size.as(text -> expiring.withMaxSize(Quantities.size(text))))
        .orElse(expiring);
  }
}
