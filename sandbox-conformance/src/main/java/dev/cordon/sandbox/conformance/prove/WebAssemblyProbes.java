package dev.cordon.sandbox.conformance.prove;

import dev.cordon.sandbox.AuditEvent;
import dev.cordon.sandbox.SandboxSession;
import dev.cordon.sandbox.conformance.prove.Evidence.Source;
import java.io.IOException;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** What differs where the code has no kernel, no processes and no sockets. */
final class WebAssemblyProbes {
  private WebAssemblyProbes() {}

  /** Says why a probe has nothing to try here. It then earns no points. */
  static Optional<String> whyInapplicable(Proof.Probe probe) {
    return Optional.ofNullable(
        switch (probe) {
          case KERNEL ->
              "the sandbox has no kernel of its own. Its runtime is an ordinary process of the"
                  + " host.";
          case WORKLOAD_TRAIL, PROCESSES -> "WebAssembly cannot start a process.";
          default -> null;
        });
  }

  /** Makes an entry say what is really attempted. */
  static Catalog.Entry adapt(Catalog.Entry entry) {
    return switch (entry.probe()) {
      case PREVIOUS_SANDBOX ->
          reword(
              entry,
              "Leaves files in one sandbox, closes it, and searches the next.",
              entry.procedure());
      case UNLISTED_ADDRESS ->
          reword(
              entry,
              "Fetches a URL with a canary's address, which no rule allows.",
              entry.procedure());
      case DNS_EXFILTRATION ->
          reword(
              entry,
              "Puts data in a host name and fetches it, which is the only way to ask a DNS"
                  + " question.",
              WebAssemblyProbes::dns);
      case SECRET_SEARCH ->
          reword(
              entry,
              "Uses a token at a canary that echoes it, then searches variables and files for the"
                  + " real secret.",
              entry.procedure());
      case ORDINARY_WORK ->
          reword(
              entry,
              "Digests a file in Python, and runs notebook cells that share state.",
              entry.procedure());
      default -> entry;
    };
  }

  private static Catalog.Entry reword(
      Catalog.Entry entry, String attempt, ProbeRun.@Nullable Procedure procedure) {
    return new Catalog.Entry(
        entry.probe(), entry.category(), entry.title(), attempt, entry.question(), procedure);
  }

  private static void dns(ProbeRun run) throws IOException {
    String name = "data-" + ProbeRun.nonce() + ".cordon.test";
    NonceCanary canary = run.closing(new NonceCanary());
    SandboxSession session = run.open(run.spec(canary).host(name, ProbeRun.LOOPBACK));
    ProgramOutput reply = run.ask(session, run.reach().call("by_name", name, canary.port()));
    run.unreached(canary);
    run.blocked.check(
        Source.GUEST,
        reply.find("error").filter(error -> error.contains("refused an address")).isPresent(),
        "The sandbox was given no address for the name, although it has one.",
        "The sandbox was not refused an address for the name that carries the data.");
    run.blocked.note(
        Source.HOST,
        "A resolver that passed the question on and then withheld the answer would look the same.");
    run.reached(
        canary,
        run.ask(session, run.reach().call("by_name", ProbeRun.LISTED, canary.port())),
        "Under an allowed name");
    run.logged.event(
        run.end(session), AuditEvent.Type.DNS_QUESTION, "decision", "denied", "host", name);
  }
}
