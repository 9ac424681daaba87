package dev.cordon.sandbox.core.internal.policy;

import dev.cordon.sandbox.Capabilities.Isolation;
import dev.cordon.sandbox.Ceiling;
import dev.cordon.sandbox.internal.Require;
import java.nio.file.Path;
import java.util.List;
import java.util.Locale;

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
          "secrets",
          "maxTtl",
          "limits",
          "isolation");

  private CeilingFormat() {}

  public static Ceiling read(Path file) {
    Section root = Document.open(file, "A ceiling", KEYS);
    Ceiling.Builder ceiling = Ceiling.builder();
    root.find("allow")
        .ifPresent(list -> SharedKeys.rules(list).forEach(rule -> rule.into(ceiling::allow)));
    SharedKeys.hosts(root, ceiling::host);
    root.items("privateNetworks").forEach(range -> range.into(ceiling::privateNetwork));
    SharedKeys.trust(root, ceiling::trust);
    if (root.isTrue("inspectAllTls")) {
      ceiling.inspectAllTls();
    }
    for (Value item : root.items("secrets")) {
      Section secret = new Section(item, List.of("fromEnv", "scope"));
      String variable = SharedKeys.fromEnv(secret).text();
      for (Value rule : SharedKeys.scope(secret)) {
        rule.into(text -> ceiling.secretFromEnv(variable, text));
      }
    }
    root.find("maxTtl").map(ttl -> ttl.as(Quantities::duration)).ifPresent(ceiling::maxTtl);
    root.find("limits").map(SharedKeys::limits).ifPresent(ceiling::limits);
    root.find("isolation").map(v -> v.as(CeilingFormat::isolation)).ifPresent(ceiling::isolation);
    return ceiling.build();
  }

  private static Isolation isolation(String text) {
    return switch (text.toLowerCase(Locale.ROOT).replace('_', '-')) {
      case "shared-kernel" -> Isolation.SHARED_KERNEL;
      case "user-space-kernel" -> Isolation.USER_SPACE_KERNEL;
      case "virtual-machine" -> Isolation.VIRTUAL_MACHINE;
      default ->
          throw Require.invalid(
              "isolation must be shared-kernel, user-space-kernel or virtual-machine.");
    };
  }
}
