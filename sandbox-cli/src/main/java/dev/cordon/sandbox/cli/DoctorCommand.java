package dev.cordon.sandbox.cli;

import dev.cordon.sandbox.ExecResult;
import dev.cordon.sandbox.SandboxException;
import dev.cordon.sandbox.SandboxSession;
import dev.cordon.sandbox.SandboxSpec;
import dev.cordon.sandbox.TeardownReport;
import dev.cordon.sandbox.core.Sandboxes;
import dev.cordon.sandbox.gvisor.internal.Doctor;
import dev.cordon.sandbox.gvisor.internal.Doctor.Finding;
import dev.cordon.sandbox.gvisor.internal.GvisorRelease;
import dev.cordon.sandbox.gvisor.internal.Options;
import dev.cordon.sandbox.internal.Require;
import dev.cordon.sandbox.internal.Text;
import dev.cordon.sandbox.microvm.internal.Kernel;
import dev.cordon.sandbox.microvm.internal.Qemu;
import java.net.URI;
import java.nio.file.Path;
import java.time.Instant;
import java.time.LocalDate;
import java.time.ZoneOffset;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.concurrent.Callable;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

@Command(
    name = "doctor",
    description = {
      "Checks that this machine can run sandboxes, and says how to cure what it lacks.",
      "Exits with 1 if it cannot."
    })
final class DoctorCommand implements Callable<Integer> {
  @Option(
      names = "--download",
      description =
          "Downloads gVisor "
              + GvisorRelease.PINNED
              + ", unless it is cached, and checks the machine with it.")
  private boolean download;

  @Option(
      names = "--mirror",
      paramLabel = "URL",
      description =
          "Downloads from this site. The default is CORDON_GVISOR_MIRROR, or the official one.")
  private @Nullable URI mirror;

  @Option(
      names = "--sha512",
      paramLabel = "HEX",
      description = "What the download must match, in place of the site's own checksum.")
  private @Nullable String sha512;

  @Mixin private BackendOption backend = new BackendOption();

  @Override
  public Integer call() {
    backend.check();
    Require.that(
        download || (mirror == null && sha512 == null), "--mirror and --sha512 need --download.");
    Require.that(
        !(download && backend.isNamed() && !backend.chosen().equals("gvisor")),
        "--download is for gvisor. Docker fetches what it needs by itself, wasm needs"
            + " nothing, and microvm has \"cordon prepare\".");
    List<Finding> findings = new ArrayList<>();
    if (download) {
      Path runsc =
          new GvisorRelease(GvisorRelease.PINNED, sha512, mirror, null).runsc(null, () -> false);
      Cordon.say("To use this gVisor, set CORDON_RUNSC=" + runsc);
      findings.addAll(gvisor(Options.DEFAULTS.withRunsc(runsc)));
    } else if (isGvisor(findings)) {
      findings.addAll(gvisor(Options.DEFAULTS));
    } else {
      findings.addAll(backend.chosen().equals("microvm") ? microVm() : trial());
    }

    for (Finding finding : findings) {
      System.out.printf(
          "%-5s %-16s %s%n",
          finding.verdict().name().toLowerCase(Locale.ROOT), finding.subject(), finding.detail());
    }
    return findings.stream().anyMatch(finding -> finding.verdict() == Doctor.Verdict.FAIL) ? 1 : 0;
  }

  private boolean isGvisor(List<Finding> findings) {
    try {
      return backend.chosen().equals("gvisor");
    } catch (SandboxException e) {
      findings.add(new Finding("backend", Doctor.Verdict.FAIL, e.getMessage()));
      return true;
    }
  }

  private static List<Finding> gvisor(Options options) {
    return Doctor.examine(options, LocalDate.now(ZoneOffset.UTC));
  }

  private List<Finding> microVm() {
    List<Finding> findings = new ArrayList<>();
    findings.add(check("QEMU", () -> ok("QEMU", "version " + Qemu.EMULATING.version())));
    findings.add(check("kernel", DoctorCommand::kernel));
    boolean ready = findings.stream().noneMatch(each -> each.verdict() == Doctor.Verdict.FAIL);
    if (backend.isEmulated()) {
      findings.add(
          new Finding(
              "KVM",
              Doctor.Verdict.WARN,
              "Emulation is slow, and may not hold a hostile guest. Leave --emulate out, except in"
                  + " tests."));
    }
    findings.addAll(
        ready
            ? trial()
            : List.of(
                new Finding(
                    "trial sandbox", Doctor.Verdict.SKIP, "not tried until the above is cured")));
    return findings;
  }

  private static Finding kernel() {
    Kernel kernel = Kernel.find(null);
    kernel.verify();
    return kernel
        .warning(Instant.now())
        .map(warning -> new Finding("kernel", Doctor.Verdict.WARN, warning))
        .orElseGet(() -> ok("kernel", kernel.description()));
  }

  private static Finding ok(String subject, String detail) {
    return new Finding(subject, Doctor.Verdict.OK, detail);
  }

  private static Finding check(String subject, Supplier<Finding> check) {
    try {
      return check.get();
    } catch (SandboxException e) {
      return new Finding(subject, Doctor.Verdict.FAIL, e.getMessage());
    }
  }

  private List<Finding> trial() {
    List<Finding> findings = new ArrayList<>();
    try (Sandboxes sandboxes = Sandboxes.builder(backend.backend()).build()) {
      findings.add(new Finding("engine", Doctor.Verdict.OK, sandboxes.capabilities().toString()));
      SandboxSession session = sandboxes.open(SandboxSpec.builder().agent("doctor").build());
      ExecResult result;
      try (session) {
        result = session.exec(dev.cordon.sandbox.Command.argv("python3", "-V").build());
      }
      TeardownReport end = session.teardown().orElseThrow();
      findings.add(
          result.succeeded() && end.isClean()
              ? new Finding(
                  "trial sandbox",
                  Doctor.Verdict.OK,
                  "ran " + Text.printable(result.stdout().strip()) + ", and left nothing")
              : new Finding("trial sandbox", Doctor.Verdict.FAIL, result + " " + end));
    } catch (SandboxException e) {
      findings.add(
          new Finding(
              findings.isEmpty() ? "engine" : "trial sandbox",
              Doctor.Verdict.FAIL,
              e.getMessage()));
    }
    return findings;
  }
}
