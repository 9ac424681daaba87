package dev.cordon.sandbox.boot;

import dev.cordon.sandbox.Ceiling;
import dev.cordon.sandbox.Limits;
import dev.cordon.sandbox.SandboxProvider;
import dev.cordon.sandbox.SandboxSpec;
import dev.cordon.sandbox.core.Backend;
import dev.cordon.sandbox.core.PolicyFile;
import dev.cordon.sandbox.core.Sandboxes;
import dev.cordon.sandbox.core.internal.OwnFiles;
import dev.cordon.sandbox.core.internal.audit.SigningKeys;
import dev.cordon.sandbox.core.internal.backend.LocalBackend;
import dev.cordon.sandbox.gvisor.Gvisor;
import dev.cordon.sandbox.internal.Require;
import dev.cordon.sandbox.internal.Text;
import dev.cordon.sandbox.tools.SandboxTools;
import dev.cordon.sandbox.tools.Toolset;
import java.nio.file.Path;
import java.security.PrivateKey;
import java.time.Duration;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.function.Predicate;
import org.springframework.core.env.Environment;
import org.springframework.util.unit.DataSize;

/**
 * What the {@code cordon.*} properties mean. All are read at once, whichever beans will use them,
 * so that a test with a stand-in provider refuses the same slips as production.
 */
final class CordonProperties {
  private final Keys keys;
  private final Backend backend;
  private final Optional<Ceiling> ceiling;
  private final Optional<Duration> idle;
  private final Optional<Integer> tokenBudget;
  private final Optional<Toolset[]> toolsets;
  private final Optional<PrivateKey> signingKey;
  private final Optional<Duration> syncTimeout;
  private final Optional<DataSize> heap;
  private final Optional<DataSize> heapPerSession;
  private final StoreProperties store;
  private final WorkspaceProperties workspace;
  private final Duration drainTimeout;
  private final SandboxSpec spec;

  CordonProperties(Environment environment) {
    keys = new Keys(environment);
    backend = readBackend(keys);
    ceiling = file(keys, "ceiling").map(PolicyFile::readCeiling);
    signingKey =
        file(keys, "audit.signing-key").map(OwnFiles::addKey).map(SigningKeys::readPrivate);
    syncTimeout = keys.get("sync-timeout", Duration.class);
    heap = keys.get("heap-budget.total", DataSize.class);
    heapPerSession = keys.get("heap-budget.per-session", DataSize.class);
    Require.that(
        heap.isPresent() == heapPerSession.isPresent(),
        "Set cordon.heap-budget.total and cordon.heap-budget.per-session together.");
    store = new StoreProperties(keys);
    drainTimeout = keys.get("drain-timeout", Duration.class).orElse(Duration.ofSeconds(30));
    Require.that(!drainTimeout.isNegative(), "cordon.drain-timeout cannot be negative.");
    idle = keys.get("idle", Duration.class);
    tokenBudget = keys.get("token-budget", Integer.class);
    toolsets = keys.several("tools", Toolset[].class);
    workspace = new WorkspaceProperties(keys);
    spec =
        workspace.addTo(
            readSpec(keys, environment.getProperty("spring.application.name", "application")));
    keys.refuseUnknown();
  }

  Backend backend() {
    return backend;
  }

  Optional<Ceiling> ceiling() {
    return ceiling;
  }

  StoreProperties store() {
    return store;
  }

  Duration drainTimeout() {
    return drainTimeout;
  }

  SandboxSpec spec() {
    return spec;
  }

  void configure(Sandboxes.Builder sandboxes) {
    ceiling.ifPresent(sandboxes::ceiling);
    signingKey.ifPresent(sandboxes::signAudit);
    syncTimeout.ifPresent(time -> Keys.blame("sync-timeout", () -> sandboxes.syncTimeout(time)));
    heap.ifPresent(
        total ->
            Keys.blame(
                "heap-budget",
                () ->
                    sandboxes.heapBudget(total.toBytes(), heapPerSession.orElseThrow().toBytes())));
  }

  void configure(SandboxTools.Builder tools) {
    idle.ifPresent(tools::idle);
    toolsets.ifPresent(tools::toolsets);
    workspace.configure(tools);
    tokenBudget.ifPresent(tokens -> Keys.blame("token-budget", () -> tools.tokenBudget(tokens)));
  }

  /** Refuses a ceiling that a bean of the application's would leave unenforced. */
  void refuseCeiling() {
    refuse(Ceiling.class, "ceiling"::equals);
  }

  /** Refuses the guards that the application's own provider would not have. */
  void refuseGuards() {
    refuse(SandboxProvider.class, key -> key.matches("ceiling|audit\\.signing-key"));
  }

  /** Refuses a policy that the application's own tools would not follow. */
  void refusePolicy() {
    refuse(
        SandboxTools.class,
        key ->
            !key.matches(
                "backend|ceiling|(sync|drain)-timeout|(gvisor|audit|heap-budget|store)\\..*"));
  }

  private void refuse(Class<?> bean, Predicate<String> ignored) {
    List<String> names = keys.given().stream().filter(ignored).map(Keys::name).toList();
    Require.that(
        names.isEmpty(),
        "%s would have no effect, since the application has its own %s bean. Remove one or the other."
            .formatted(String.join(", ", names), bean.getSimpleName()));
  }

  private static Backend readBackend(Keys keys) {
    Gvisor.Builder gvisor = Gvisor.builder();
    Optional<Path> runsc = file(keys, "gvisor.runsc");
    runsc.ifPresent(gvisor::runsc);
    file(keys, "gvisor.state-folder").ifPresent(gvisor::stateFolder);
    boolean download = keys.get("gvisor.download", Boolean.class).orElse(false);
    if (download) {
      Require.that(
          runsc.isEmpty(), "Set cordon.gvisor.runsc or cordon.gvisor.download, and not both.");
      gvisor.download();
    }
    String given = keys.get("backend", String.class).orElse("gvisor");
    String name = given.strip().toLowerCase(Locale.ROOT);
    if (name.equals("gvisor") || (name.equals("local") && (runsc.isPresent() || download))) {
      return gvisor.build();
    }
    if (name.equals("local")) {
      // Not yet, since a test with a stand-in provider needs no backend.
      return () -> {
        LocalBackend chosen = LocalBackend.choose();
        return (chosen.name().equals("gvisor") ? gvisor.build() : chosen.backend()).newDriver();
      };
    }
    return LocalBackend.all().stream()
        .filter(each -> each.name().equals(name))
        .findFirst()
        .orElseThrow(
            () ->
                Require.invalid(
                    "cordon.backend: There is no backend "
                        + Text.quote(given)
                        + ". Use gvisor, local, docker with the dependency sandbox-docker, or wasm"
                        + " with sandbox-wasm, or declare a Backend bean."))
        .backend();
  }

  private static SandboxSpec readSpec(Keys keys, String application) {
    SandboxSpec.Builder spec =
        file(keys, "policy").map(PolicyFile::read).orElseGet(SandboxSpec::builder);
    String agent = keys.get("agent", String.class).orElse(application);
    Keys.blame("agent", () -> spec.agent(agent));
    Keys.blame("allow", () -> spec.allow(keys.rules("allow")));
    for (String entry : keys.entries("credentials")) {
      spec.credential(new CredentialProperties(keys, entry).read());
    }
    if (keys.get("forbid-web-sockets", Boolean.class).orElse(false)) {
      spec.forbidWebSockets();
    }
    if (keys.get("reuse-connections", Boolean.class).orElse(false)) {
      spec.reuseConnections();
    }
    if (keys.get("root", Boolean.class).orElse(false)) {
      spec.root();
    }
    Keys.blame("ask-about", () -> spec.askAbout(keys.rules("ask-about")));
    keys.into("ask-timeout", Duration.class, spec::askTimeout);
    keys.into("ask-limit", Integer.class, spec::askLimit);
    return spec.limits(readLimits(keys, spec.build().limits().toBuilder())).build();
  }

  private static Limits readLimits(Keys keys, Limits.Builder limits) {
    keys.into("limits.memory", DataSize.class, size -> limits.memory(size.toBytes()));
    keys.into("limits.cpus", Double.class, limits::cpus);
    keys.into("limits.disk", DataSize.class, size -> limits.disk(size.toBytes()));
    keys.into("limits.processes", Integer.class, limits::processes);
    keys.into("limits.bandwidth", DataSize.class, size -> limits.bandwidth(size.toBytes()));
    keys.into("limits.connections", Integer.class, limits::connections);
    keys.into("limits.dns-questions", Integer.class, limits::dnsQuestions);
    keys.into("limits.output", DataSize.class, size -> limits.output(size.toBytes()));
    keys.into("limits.audit", DataSize.class, size -> limits.audit(size.toBytes()));
    keys.into("limits.command-timeout", Duration.class, limits::commandTimeout);
    keys.into("limits.lifetime", Duration.class, limits::lifetime);
    keys.into("limits.function-rate", Integer.class, limits::functionRate);
    keys.into("limits.function-concurrency", Integer.class, limits::functionConcurrency);
    keys.into(
        "limits.function-payload", DataSize.class, size -> limits.functionPayload(size.toBytes()));
    // The tools' own idle setting would yield to a longer one in the policy file.
    keys.into("idle", Duration.class, limits::idle);
    return limits.build();
  }

  // Not Boot's conversion to a Path, which prefers a classpath entry of the same name.
  static Optional<Path> file(Keys keys, String key) {
    Optional<String> path = keys.get(key, String.class);
    Require.that(
        !path.orElse("").matches("(classpath|file):.*"),
        Keys.name(key)
            + " takes a plain path in the file system, with no classpath: or file: prefix.");
    return path.map(Path::of);
  }
}
