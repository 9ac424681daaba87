package dev.cordon.sandbox.cli;

import dev.cordon.sandbox.gvisor.internal.Doctor;
import dev.cordon.sandbox.gvisor.internal.Doctor.Finding;
import dev.cordon.sandbox.gvisor.internal.Options;
import java.time.LocalDate;
import java.time.ZoneOffset;
import java.util.List;
import java.util.Locale;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;

@Command(
    name = "doctor",
    description = {
      "Checks that this machine can run sandboxes, and says how to cure what it lacks.",
      "Exits with 1 if it cannot."
    })
final class DoctorCommand implements Callable<Integer> {
  @Override
  public Integer call() {
    List<Finding> findings = Doctor.examine(Options.DEFAULTS, LocalDate.now(ZoneOffset.UTC));
    for (Finding finding : findings) {
      System.out.printf(
          "%-5s %-16s %s%n",
          finding.verdict().name().toLowerCase(Locale.ROOT), finding.subject(), finding.detail());
    }
    return findings.stream().anyMatch(finding -> finding.verdict() == Doctor.Verdict.FAIL) ? 1 : 0;
  }
}
