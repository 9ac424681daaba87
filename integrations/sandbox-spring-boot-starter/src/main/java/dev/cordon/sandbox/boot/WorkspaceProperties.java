package dev.cordon.sandbox.boot;

import dev.cordon.sandbox.SandboxSpec;
import dev.cordon.sandbox.Workspace;
import dev.cordon.sandbox.internal.Require;
import dev.cordon.sandbox.tools.SandboxTools;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.BiFunction;
import java.util.function.Consumer;
import org.springframework.util.unit.DataSize;

/** What the {@code cordon.workspace.*} properties mean. */
final class WorkspaceProperties {
  private final Keys keys;
  private final Optional<String> name;
  private final boolean perConversation;
  private final Optional<Boolean> savesEachCall;
  private final List<Consumer<SandboxSpec.Builder>> settings = new ArrayList<>();

  WorkspaceProperties(Keys keys) {
    this.keys = keys;
    name = keys.get("workspace.name", String.class);
    perConversation = keys.get("workspace.per-conversation", Boolean.class).orElse(false);
    savesEachCall = keys.get("workspace.save-after-each-call", Boolean.class);
    Require.that(
        name.isEmpty() || !perConversation,
        "Set cordon.workspace.name or cordon.workspace.per-conversation, and not both.");
    read("workspace.ttl", Duration.class, Workspace::expiringAfter);
    read("workspace.max-size", DataSize.class, (it, size) -> it.withMaxSize(size.toBytes()));
    read("workspace.wait", Duration.class, Workspace::waitingUpTo);
    read(
        "workspace.keep-variables", Boolean.class, (it, keep) -> keep ? it.keepingVariables() : it);
  }

  private <T> void read(String key, Class<T> type, BiFunction<Workspace, T, Workspace> change) {
    keys.get(key, type)
        .ifPresent(
            value ->
                settings.add(
                    spec ->
                        Keys.blame(key, () -> spec.workspace(change.apply(named(spec), value)))));
  }

  private static Workspace named(SandboxSpec.Builder spec) {
    return spec.build()
        .workspace()
        .orElseThrow(
            () ->
                Require.invalid(
                    "There is no workspace. Set cordon.workspace.per-conversation=true, or"
                        + " cordon.workspace.name."));
  }

  /** Each property replaces that setting of the policy file's workspace. */
  SandboxSpec addTo(SandboxSpec policy) {
    SandboxSpec.Builder spec = policy.toBuilder();
    // The tools put each conversation's id in place of this name.
    name.or(() -> Optional.of("conversation").filter(unused -> perConversation))
        .ifPresent(it -> Keys.blame("workspace.name", () -> spec.workspace(it)));
    settings.forEach(setting -> setting.accept(spec));
    return spec.build();
  }

  void configure(SandboxTools.Builder tools) {
    if (perConversation) {
      tools.workspacePerConversation();
    }
    savesEachCall.ifPresent(tools::saveAfterEachCall);
  }
}
