package dev.cordon.sandbox.cli;

import dev.cordon.sandbox.SandboxException;
import dev.cordon.sandbox.Selector;
import dev.cordon.sandbox.SyncReport;
import dev.cordon.sandbox.WorkspaceId;
import dev.cordon.sandbox.WorkspaceInfo;
import dev.cordon.sandbox.internal.Require;
import dev.cordon.sandbox.internal.Text;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
    name = "workspaces",
    description = "Lists, exports or deletes the workspaces in a store, or moves them to its key.",
    customSynopsis =
        "cordon workspaces [list | export NAME FOLDER | delete NAME | rotate] --store DIR"
            + " [OPTIONS]",
    preprocessor = AuditCommand.OptionsAnywhere.class,
    sortOptions = false,
    exitCodeListHeading = "Exit codes:%n",
    exitCodeList = {"0:done", "1:an export left something out", "125:Cordon itself failed"})
final class WorkspacesCommand implements Callable<Integer> {
  @Parameters(hidden = true)
  private List<String> words = new ArrayList<>();

  @Option(names = "--tenant", paramLabel = "ID", description = "The tenant that it belongs to.")
  private @Nullable String tenant;

  @Option(names = "--user", paramLabel = "ID", description = "The user that it belongs to.")
  private @Nullable String user;

  @Mixin private OperatorOptions options = new OperatorOptions();

  @Override
  public Integer call() {
    String action = words.isEmpty() ? "list" : words.get(0);
    try (OperatorOptions operator = options) {
      switch (action) {
        case "list" -> list(operator);
        case "export" -> {
          return export(operator);
        }
        case "delete" -> delete(operator);
        case "rotate" -> rotate(operator);
        default ->
            throw Require.invalid(
                "There is no action %s. Choose list, export, delete or rotate."
                    .formatted(Text.quote(action)));
      }
      return 0;
    }
  }

  private void requireWords(String form) {
    Require.that(
        Math.max(1, words.size()) == form.split(" ", -1).length,
        "Write it as: cordon workspaces " + form + " --store DIR");
  }

  private WorkspaceId id() {
    WorkspaceId id = WorkspaceId.of(words.get(1));
    id = tenant == null ? id : id.withTenant(tenant);
    return user == null ? id : id.withUser(user);
  }

  private void list(OperatorOptions operator) {
    requireWords("list");
    operator.recordListing(
        "workspaces",
        (tenant == null ? Selector.all() : Selector.tenant(tenant))
            .and(user == null ? Selector.all() : Selector.user(user)));
    Table table = new Table("NAME", "TENANT", "USER", "BYTES", "SAVED", "EXPIRES");
    for (WorkspaceInfo info : operator.workspaces(false).list()) {
      WorkspaceId id = info.id();
      if (fits(tenant, id.tenant()) && fits(user, id.user())) {
        table.add(
            id.name(),
            id.tenant().orElse(""),
            id.user().orElse(""),
            info.size(),
            info.savedAt(),
            info.isOpen() ? "in use" : info.expiresAt());
      }
    }
    table.print();
  }

  private static boolean fits(@Nullable String wanted, Optional<String> found) {
    return wanted == null || found.equals(Optional.of(wanted));
  }

  private int export(OperatorOptions operator) {
    requireWords("export NAME FOLDER");
    SyncReport report = operator.workspaces(true).export(id(), Path.of(words.get(2)));
    report
        .leftOut()
        .forEach((path, why) -> Cordon.say("Left out " + Text.quote(path) + ". " + why + "."));
    System.out.println("Exported " + Text.count(report.changed(), "path") + ".");
    return report.isComplete() ? 0 : 1;
  }

  private void delete(OperatorOptions operator) {
    requireWords("delete NAME");
    if (!operator.workspaces(false).delete(id())) {
      throw new SandboxException(
          SandboxException.Code.NOT_FOUND,
          "There is no workspace " + id() + ". Check its name, --tenant and --user.");
    }
    System.out.println("Deleted the workspace " + id() + ".");
  }

  private void rotate(OperatorOptions operator) {
    requireWords("rotate");
    Require.that(
        tenant == null && user == null,
        "A key is rotated for the whole store. Give no --tenant or --user.");
    int moved = operator.workspaces(true).rotateKey();
    System.out.println("Moved " + Text.count(moved, "workspace") + " to the present key.");
  }
}
