package dev.cordon.sandbox.core.internal.policy;

import dev.cordon.sandbox.Ceiling;
import dev.cordon.sandbox.Credential;
import dev.cordon.sandbox.internal.SecretVariable;
import java.nio.file.Path;
import java.util.List;

/** Reads a ceiling file. */
public final class CeilingFormat {
  private static final List<String> KEYS =
      List.of(
          "version",
          "allow",
          "hosts",
          "privateNetworks",
          "trust",
          "inspectAllTls",
          "forbidWebSockets",
          "reuseConnections",
          "root",
          "approver",
          "secrets",
          "maxTtl",
          "limits",
          "isolation",
          "region",
          "images",
          "functions",
          "mounts",
          "workspaces",
          "protect",
          "requireTenant",
          "requireAudit");

  private static final List<String> SECRET_KEYS =
      List.of("fromEnv", "scope", "header", "query", "path", "aws", "certificate", "ranges");

  private CeilingFormat() {}

  public static Ceiling read(Path file) {
    Section root = Document.open(file, "A ceiling", KEYS);
    Ceiling.Builder ceiling = Ceiling.builder();
    root.find("allow")
        .ifPresent(list -> SharedKeys.rules(list).forEach(rule -> rule.into(ceiling::allow)));
    SharedKeys.hosts(root, ceiling::host);
    root.items("privateNetworks").forEach(range -> range.into(ceiling::privateNetwork));
    SharedKeys.trust(root, ceiling::trust);
    root.ifTrue("inspectAllTls", ceiling::inspectAllTls);
    root.ifTrue("forbidWebSockets", ceiling::forbidWebSockets);
    root.ifTrue("reuseConnections", ceiling::reuseConnections);
    root.ifTrue("approver", ceiling::approver);
    root.ifTrue("root", ceiling::root);
    for (Value item : root.items("secrets")) {
      secret(new Section(item, SECRET_KEYS), ceiling);
    }
    root.find("maxTtl").map(ttl -> ttl.as(Quantities::duration)).ifPresent(ceiling::maxTtl);
    root.find("limits").map(SharedKeys::limits).ifPresent(ceiling::limits);
    root.find("isolation").map(SharedKeys::isolation).ifPresent(ceiling::isolation);
    root.find("region").ifPresent(region -> region.into(ceiling::region));
    root.items("images").forEach(image -> SharedKeys.image(image, ceiling::image));
    root.items("functions").forEach(name -> name.into(ceiling::function));
    for (Value item : root.items("mounts")) {
      Section mount = new Section(item, List.of("source", "writable"));
      if (mount.isTrue("writable")) {
        ceiling.writableMount(SharedKeys.source(mount));
      } else {
        ceiling.readOnlyMount(SharedKeys.source(mount));
      }
    }
    root.items("protect")
        .forEach(path -> path.into(text -> ceiling.protect(SharedKeys.path(path.place(), text))));
    root.find("workspaces").ifPresent(most -> WorkspaceFormat.permit(most, ceiling));
    root.ifTrue("requireTenant", ceiling::requireTenant);
    root.ifTrue("requireAudit", ceiling::requireAudit);
    return ceiling.build();
  }

  private static void secret(Section secret, Ceiling.Builder ceiling) {
    String variable = SharedKeys.fromEnv(secret).text();
    List<Value> scope = SharedKeys.scope(secret);
    if (CredentialFormat.place(secret).isEmpty() && !secret.isTrue("ranges")) {
      scope.forEach(rule -> rule.into(text -> ceiling.secretFromEnv(variable, text)));
      return;
    }
    Credential.Builder like =
        CredentialFormat.start(secret, variable, new SecretVariable(variable));
    scope.forEach(rule -> rule.into(like::scope));
    ceiling.credential(like.build());
  }
}
