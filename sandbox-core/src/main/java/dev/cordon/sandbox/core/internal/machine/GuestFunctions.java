package dev.cordon.sandbox.core.internal.machine;

import dev.cordon.sandbox.HostFunction;
import dev.cordon.sandbox.SandboxException;
import dev.cordon.sandbox.core.internal.PythonProgram;
import dev.cordon.sandbox.core.internal.channel.ChannelStream;
import dev.cordon.sandbox.core.internal.channel.Kind;
import dev.cordon.sandbox.core.internal.channel.Message;
import dev.cordon.sandbox.core.internal.engine.Workload;
import dev.cordon.sandbox.core.internal.function.Signature;
import dev.cordon.sandbox.core.internal.guest.FunctionCaller;
import dev.cordon.sandbox.core.internal.guest.Supervisor;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Semaphore;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * Puts the libraries for host functions into a machine, and takes the callers that they connect.
 */
final class GuestFunctions {
  private static final String FOLDER = "/run/cordon/functions";
  // The supervisor lets half as many in, and a stream may close a moment after its caller has.
  private static final int MOST_CALLERS = 512;

  private record Installed(Workload.Context session, Message image) {}

  private final Supervisor supervisor;
  private final Semaphore callers = new Semaphore(MOST_CALLERS);
  private volatile @Nullable Installed installed;

  GuestFunctions(Supervisor supervisor) {
    this.supervisor = supervisor;
  }

  /** Sends nothing for a session that has no functions. */
  void install(Workload.Context session) {
    List<HostFunction> all = session.spec().functions();
    if (all.isEmpty()) {
      return;
    }
    Message request =
        Message.of(Kind.FUNCTIONS).with("source", resource("python/guest/callers.py"));
    Map.of(
            "catalog.json", Signature.catalog(all),
            "catalog.txt",
                all.stream().map(Signature::describe).collect(Collectors.joining("\n", "", "\n")),
            "cordon.py", resource("python/functions/cordon.py"),
            "cordon.js", resource("functions/cordon.cjs"),
            "cordon.mjs", asModule(all),
            "imports.cjs", resource("functions/imports.cjs"),
            "bin/cordon", resource("functions/cordon.sh"))
        .forEach((name, text) -> request.with("name", "functions/" + name).with("content", text));
    // A process in a copy may call as soon as the supervisor listens.
    installed = new Installed(session, Message.of(Kind.OK));
    try {
      Message reply = supervisor.call(request);
      if (!reply.has("listening")) {
        throw tooOld();
      }
      installed = new Installed(session, reply);
    } catch (SandboxException e) {
      throw String.valueOf(e.getMessage()).contains("knows no request") ? tooOld() : e;
    }
  }

  private static SandboxException tooOld() {
    return new SandboxException(
        SandboxException.Code.UNSUPPORTED,
        "The snapshot was saved by a release of Cordon that has no host functions. Save it anew,"
            + " or take the functions out of the spec.");
  }

  private static String resource(String name) {
    return PythonProgram.resource(GuestFunctions.class, name);
  }

  /** An ES module must spell its exports out. */
  private static String asModule(List<HostFunction> all) {
    return all.stream()
        .map(HostFunction::name)
        .map("const $%1$s = cordon.%1$s;\nexport { $%1$s as %1$s };\n"::formatted)
        .collect(
            Collectors.joining(
                "",
                "import cordon from \"./cordon.js\";\nexport default cordon;\n",
                "export const { HostFunctionError } = cordon;\n"));
  }

  /** Returns the session's own variables, with what lets each language find its library. */
  Map<String, String> addTo(Map<String, String> own, String imagePath) {
    Installed now = installed;
    if (now == null) {
      return own;
    }
    Map<String, String> env = new LinkedHashMap<>(own);
    env.putIfAbsent("PATH", Environment.path(imagePath));
    Map.of(
            "PATH", ":" + FOLDER + "/bin",
            "PYTHONPATH", ":" + FOLDER,
            "NODE_PATH", ":" + FOLDER,
            "NODE_OPTIONS", " --require " + FOLDER + "/imports.cjs")
        .forEach(
            (name, more) -> {
              String before = env.getOrDefault(name, String.join("", now.image.texts(name)));
              env.put(name, before.isEmpty() ? more.substring(1) : before + more);
            });
    return env;
  }

  void accept(ChannelStream stream) {
    Installed now = installed;
    if (now == null || !callers.tryAcquire()) {
      stream.close();
      return;
    }
    new FunctionCaller(stream, now.session.functions(), now.session.heap(), callers::release)
        .start();
  }
}
