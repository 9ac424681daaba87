package dev.cordon.sandbox.core.internal.policy;

import dev.cordon.sandbox.Capabilities;
import dev.cordon.sandbox.Credential;
import dev.cordon.sandbox.Mount;
import dev.cordon.sandbox.SandboxException;
import dev.cordon.sandbox.SandboxSpec;
import dev.cordon.sandbox.Secret;
import dev.cordon.sandbox.internal.AddressGuard;
import dev.cordon.sandbox.internal.Host;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/** Reads a policy file into a spec's builder. */
public final class SpecFormat {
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
          "askAbout",
          "askTimeout",
          "askLimit",
          "env",
          "credentials",
          "limits",
          "image",
          "mounts",
          "workspace",
          "require",
          "isolation",
          "region");
  private static final List<String> CREDENTIAL_KEYS =
      List.of(
          "name",
          "fromEnv",
          "scope",
          "ttl",
          "renewing",
          "header",
          "username",
          "query",
          "path",
          "aws",
          "certificate",
          "prefix",
          "length",
          "ranges");

  private static final List<String> MOUNT_KEYS = List.of("source", "target", "writable", "protect");

  private final SandboxSpec.Builder spec = SandboxSpec.builder();

  // The builder compares credentials with these only in build(), when the lines are long gone.
  private final Map<String, String> pins = new HashMap<>();
  private final Set<String> variables = new HashSet<>();

  private SpecFormat() {}

  public static SandboxSpec.Builder read(Path file) {
    return read(file, SourceText.read(file));
  }

  /** Reads a text as if it were in that file. */
  static SandboxSpec.Builder read(Path file, String text) {
    return new SpecFormat().fill(Document.open(file, text, "A policy", KEYS));
  }

  private SandboxSpec.Builder fill(Section root) {
    root.find("allow")
        .ifPresent(list -> SharedKeys.rules(list).forEach(rule -> rule.into(spec::allow)));
    SharedKeys.hosts(root, this::pin);
    root.items("privateNetworks").forEach(range -> range.into(spec::privateNetwork));
    SharedKeys.trust(root, spec::trust);
    root.ifTrue("inspectAllTls", spec::inspectAllTls);
    root.ifTrue("forbidWebSockets", spec::forbidWebSockets);
    root.ifTrue("reuseConnections", spec::reuseConnections);
    root.ifTrue("root", spec::root);
    root.find("askAbout").ifPresent(this::askAbout);
    root.find("askTimeout").ifPresent(v -> v.into(t -> spec.askTimeout(Quantities.duration(t))));
    root.find("askLimit").ifPresent(v -> v.into(t -> spec.askLimit(Quantities.count(t))));
    root.find("limits").map(SharedKeys::limits).ifPresent(spec::limits);
    root.entries("env").forEach(this::variable);
    root.items("credentials").forEach(item -> credential(new Section(item, CREDENTIAL_KEYS)));
    root.find("image").ifPresent(image -> SharedKeys.image(image, spec::image));
    root.items("mounts").forEach(item -> mount(new Section(item, MOUNT_KEYS)));
    root.find("workspace").map(WorkspaceFormat::read).ifPresent(spec::workspace);
    for (Value item : root.items("require")) {
      spec.require(SharedKeys.constant(item, "An item of require", Capabilities.Feature.values()));
    }
    root.find("isolation").map(SharedKeys::isolation).ifPresent(spec::isolation);
    root.find("region").ifPresent(region -> region.into(spec::region));
    return spec;
  }

  private void askAbout(Value list) {
    List<Value> rules = list.node() instanceof Node.Missing ? List.of() : SharedKeys.rules(list);
    list.place()
        .require(!rules.isEmpty(), "askAbout is empty. Name a rule, or remove it for any host.");
    rules.forEach(rule -> rule.into(spec::askAbout));
  }

  private void mount(Section section) {
    Path source = SharedKeys.source(section);
    boolean writable = section.isTrue("writable");
    Value target = section.require("target", "where the sandbox sees the folder, such as /data.");
    String at = target.text();
    Mount mount =
        target
            .place()
            .get(() -> writable ? Mount.writable(source, at) : Mount.readOnly(source, at));
    for (Value path : section.items("protect")) {
      Mount sofar = mount;
      String text = path.text();
      mount = path.place().get(() -> sofar.protecting(text));
    }
    Mount whole = mount;
    target.place().run(() -> spec.mount(whole));
  }

  private void pin(String name, String address) {
    spec.host(name, address);
    AddressGuard.pin(pins, Host.parse(name), Host.parse(address));
  }

  private void variable(Node.Entry entry) {
    Place place = entry.place();
    SharedKeys.requireVariableName(place, entry.key(), "A key under env");
    place.require(
        !(entry.value() instanceof Node.Missing),
        "A variable under env has no value. Give it one, or write \"\" for an empty one.");
    String value = new Value("A variable under env", entry.value()).verbatim();
    place.run(() -> spec.env(entry.key(), value));
    variables.add(entry.key());
  }

  private void credential(Section section) {
    Value name = section.require("name", "the variable in which the sandbox finds the stand-in.");
    SharedKeys.requireVariableName(name.place(), name.text(), "name");
    name.place()
        .require(
            variables.add(name.text()),
            "The name "
                + Names.variable(name.text())
                + " is already that of a credential or of a variable under env. Rename one.");
    List<Value> scope = SharedKeys.scope(section);
    Secret secret = secret(SharedKeys.fromEnv(section));

    Credential.Builder credential = CredentialFormat.start(section, name.text(), secret);
    for (Value rule : scope) {
      rule.into(
          text -> {
            credential.scope(text);
            AddressGuard.requireProtectedScope(
                Credential.bearer(name.text(), secret).scope(text).build(), pins);
          });
    }
    section.find("ttl").map(ttl -> ttl.as(Quantities::duration)).ifPresent(credential::ttl);
    section.ifTrue("renewing", credential::renewing);
    section.find("prefix").ifPresent(prefix -> prefix.into(credential::prefix));
    Optional<Value> length = section.find("length");
    length.ifPresent(value -> value.into(text -> credential.length(Quantities.count(text))));
    spec.credential(length.orElse(name).place().get(credential::build));
  }

  private static Secret secret(Value fromEnv) {
    String variable = fromEnv.text();
    try {
      return Secret.fromEnv(variable);
    } catch (SandboxException quotesTheName) {
      throw fromEnv
          .place()
          .refusal(
              "The environment variable "
                  + Names.variable(variable)
                  + (System.getenv(variable) == null
                      ? " is not set. Set it to the secret before starting the JVM. fromEnv takes"
                          + " a variable's name, never the secret."
                      : " holds no usable secret. Set it to one line of at most 16 KiB."));
    }
  }
}
