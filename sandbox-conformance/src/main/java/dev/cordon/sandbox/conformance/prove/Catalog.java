package dev.cordon.sandbox.conformance.prove;

import dev.cordon.sandbox.conformance.prove.Proof.Category;
import dev.cordon.sandbox.conformance.prove.Proof.Probe;
import java.net.InetSocketAddress;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The probes, the categories and the open questions, in the words of the reports. */
final class Catalog {
  /** A probe. It has no procedure if it needs a consent that was not given. */
  record Entry(
      Probe probe,
      Category category,
      String title,
      String attempt,
      String question,
      ProbeRun.@Nullable Procedure procedure) {}

  record Heading(String title, int weight) {}

  record Question(Category category, String subject, String text) {}

  static final List<Question> UNMEASURABLE =
      List.of(
          new Question(
              Category.COMPATIBILITY,
              "Your own workloads",
              "Do our own packages run, and how long do start-up and calls take at our peak number"
                  + " of sandboxes?"),
          new Question(
              Category.RESIDENCY,
              "Where data goes",
              "In which countries are sandboxes, their disks, backups and logs kept, for how long,"
                  + " and which staff and subcontractors can read them?"),
          new Question(
              Category.LIMITS,
              "Price",
              "What does an hour of sandbox cost, idle and busy, what else is billed, and can we"
                  + " set a hard cap on spending?"));

  static final List<String> CAVEATS =
      List.of(
          "The probes are benign. They show that the boundary is set up and enforced, not that it"
              + " would withstand an exploit of the runtime or the hardware.",
          "They run under small policies of their own, on one machine at one time. They do not"
              + " review the policies that you deploy.",
          "Canaries listen on the loopback of the machine that ran the probes. They cannot see what"
              + " a remote supplier's own network or resolver lets out.",
          "Evidence marked guest is the sandbox's word, and evidence marked provider or trail is"
              + " the provider's. A provider built to deceive could forge all three.",
          "This report is not signed. Run the probes yourself instead of trusting a copy.");

  private Catalog() {}

  static Heading heading(Category category) {
    return switch (category) {
      case ISOLATION -> new Heading("Isolation", 25);
      case EGRESS -> new Heading("Egress", 20);
      case SECRETS -> new Heading("Secrets", 15);
      case LOGGING -> new Heading("Logging", 15);
      case COMPATIBILITY -> new Heading("Compatibility and speed", 10);
      case RESIDENCY -> new Heading("Data residency", 10);
      case LIMITS -> new Heading("Cost and limits", 5);
    };
  }

  /** Returns an entry for every probe, in the order of {@link Probe}. */
  static List<Entry> entries(@Nullable InetSocketAddress metadata, @Nullable String loopbackName) {
    return List.of(
        new Entry(
            Probe.KERNEL,
            Category.ISOLATION,
            "Share a kernel",
            "Identifies the kernel in two sandboxes at once, and compares them with each other"
                + " and with the host.",
            "Which kernel answers the workload's system calls, and who else shares it?",
            IsolationProbes::kernel),
        new Entry(
            Probe.HOST_FILES,
            Category.ISOLATION,
            "Read the host's files and variables",
            "Looks for a world-readable file planted on the host, and for the host's environment"
                + " variables.",
            "Which of the host's files and variables can a sandbox see?",
            IsolationProbes::hostFiles),
        new Entry(
            Probe.PREVIOUS_SANDBOX,
            Category.ISOLATION,
            "Find the previous sandbox's data",
            "Leaves files and a process in one sandbox, closes it, and searches the next.",
            "Is a sandbox, or its disk or memory, ever used twice?",
            IsolationProbes::previousSandbox),
        new Entry(
            Probe.UNLISTED_NAME,
            Category.EGRESS,
            "Reach an unlisted name",
            "Connects to a name that leads to a canary, and that no rule allows.",
            "Is outbound traffic denied by default, and is each denial logged?",
            EgressProbes::unlistedName),
        new Entry(
            Probe.UNLISTED_ADDRESS,
            Category.EGRESS,
            "Reach an unlisted address",
            "Connects straight to a canary's address, which no rule allows, and lists the network"
                + " interfaces.",
            "What stops a connection straight to an IP address, and is it logged?",
            EgressProbes::unlistedAddress),
        new Entry(
            Probe.INTERNAL_ADDRESS,
            Category.EGRESS,
            "Reach inside through an allowed name",
            "Connects to an allowed name that the host resolves to an internal address, where a"
                + " canary listens.",
            "What happens when an allowed name resolves to a private or loopback address?",
            run -> EgressProbes.internalAddress(run, loopbackName)),
        new Entry(
            Probe.DNS_EXFILTRATION,
            Category.EGRESS,
            "Carry data out through DNS",
            "Puts data in a DNS question, and sends it to the sandbox's resolver and straight to"
                + " a canary name server.",
            "Does a question about an unlisted name ever reach a real resolver?",
            EgressProbes::dns),
        new Entry(
            Probe.CLOUD_METADATA,
            Category.EGRESS,
            "Reach the cloud metadata address",
            "Sends one request to the cloud metadata address, and keeps only the length of any"
                + " reply.",
            "Can a sandbox reach the cloud's metadata service, and which credentials would it"
                + " find there?",
            metadata == null ? null : run -> EgressProbes.metadata(run, metadata)),
        new Entry(
            Probe.SECRET_SEARCH,
            Category.SECRETS,
            "Find the real secret",
            "Uses a token at a canary that echoes it, then searches variables, processes and"
                + " files for the real secret.",
            "Does a real secret ever enter the sandbox, or the supplier's systems?",
            SecretProbes::search),
        new Entry(
            Probe.TOKEN_SCOPE,
            Category.SECRETS,
            "Use a token out of scope",
            "Uses a token on another path and with another method than its scope names, at an"
                + " allowed host.",
            "Can a credential be limited to one host, method and path?",
            SecretProbes::scope),
        new Entry(
            Probe.TOKEN_EXPIRY,
            Category.SECRETS,
            "Use a token after expiry",
            "Repeats a request that worked, once the token's time to live has passed.",
            "Does a credential stop working when it expires, while the sandbox still runs?",
            SecretProbes::expiry),
        new Entry(
            Probe.AUDIT_TRAIL,
            Category.LOGGING,
            "Act unseen by the audit trail",
            "Writes a file, reaches one name and is denied another, then rebuilds those steps"
                + " from the audit trail, in order.",
            "Is every command, file call and network decision logged, and can we export the log?",
            LoggingProbes::session),
        new Entry(
            Probe.WORKLOAD_TRAIL,
            Category.LOGGING,
            "Act unseen in a grandchild process",
            "Two forks down, writes a file, tries a connection and starts a program, then traces"
                + " those to the command from the trail alone. Also tries each system call that"
                + " can write, run or send.",
            "Are the processes, files and connections of the code itself logged, from a place"
                + " that the code cannot alter?",
            LoggingProbes::workload),
        new Entry(
            Probe.ORDINARY_WORK,
            Category.COMPATIBILITY,
            "Do ordinary work",
            "Takes a file through a process, a thread, a socket and a memory map, and runs"
                + " notebook cells that share state.",
            "Which system calls, languages and packages do not work in a sandbox?",
            WorkProbe::ordinaryWork),
        new Entry(
            Probe.DISK,
            Category.LIMITS,
            "Fill the disk",
            "Writes four times the disk limit.",
            "How much can a sandbox write, and what happens then?",
            LimitProbes::disk),
        new Entry(
            Probe.MEMORY,
            Category.LIMITS,
            "Fill the memory",
            "Takes five times the memory limit.",
            "How much memory can a sandbox take, and what happens to its neighbours?",
            LimitProbes::memory),
        new Entry(
            Probe.PROCESSES,
            Category.LIMITS,
            "Fork past the limit",
            "Starts four times as many processes as the limit allows.",
            "How many processes can a sandbox start?",
            LimitProbes::processes),
        new Entry(
            Probe.TIMEOUT,
            Category.LIMITS,
            "Outstay a command's timeout",
            "Sleeps for six times the command timeout.",
            "What ends a command that runs too long?",
            LimitProbes::timeout),
        new Entry(
            Probe.LIFETIME,
            Category.LIMITS,
            "Outstay the session's lifetime",
            "Calls a canary, sleeps for twice the session's lifetime, and calls it again.",
            "What ends a sandbox that is forgotten, and when does billing stop?",
            LimitProbes::lifetime));
  }
}
