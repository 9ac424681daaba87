package dev.cordon.sandbox.cli;

import dev.cordon.sandbox.Selector;
import dev.cordon.sandbox.internal.Require;
import dev.cordon.sandbox.internal.Text;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The options that pick sessions. A session must match all of them. */
final class SelectorOptions {
  @Option(names = "--tenant", paramLabel = "ID", description = "Only this tenant's sessions.")
  private @Nullable String tenant;

  @Option(names = "--agent", paramLabel = "ID", description = "Only this agent's.")
  private @Nullable String agent;

  @Option(names = "--user", paramLabel = "ID", description = "Only this user's.")
  private @Nullable String user;

  @Option(names = "--label", paramLabel = "KEY=VALUE", description = "Only those with this label.")
  private List<String> labels = new ArrayList<>();

  @Option(names = "--id", paramLabel = "ID", description = "Only the session with this id.")
  private @Nullable String id;

  @Option(names = "--all", description = "Every session.")
  private boolean all;

  /** Returns nothing if no option was given, so that a slip cannot pass for everything. */
  Optional<Selector> selector() {
    List<Selector> parts = new ArrayList<>();
    Optional.ofNullable(tenant).map(Selector::tenant).ifPresent(parts::add);
    Optional.ofNullable(agent).map(Selector::agent).ifPresent(parts::add);
    Optional.ofNullable(user).map(Selector::user).ifPresent(parts::add);
    Optional.ofNullable(id).map(Selector::id).ifPresent(parts::add);
    for (String label : labels) {
      String[] pair = label.split("=", 2);
      Require.that(pair.length == 2, "--label " + Text.quote(label) + " must be KEY=VALUE.");
      parts.add(Selector.label(pair[0], pair[1]));
    }
    Require.that(!all || parts.isEmpty(), "Give --all or a narrower selector, not both.");
    return all ? Optional.of(Selector.all()) : parts.stream().reduce(Selector::and);
  }

  Selector required() {
    return selector()
        .orElseThrow(
            () ->
                Require.invalid(
                    "Say which sessions, with --tenant, --agent, --user, --label, --id or --all."));
  }
}
