package dev.cordon.sandbox.cli;

import dev.cordon.sandbox.Secret;
import dev.cordon.sandbox.core.internal.policy.Quantities;
import dev.cordon.sandbox.gvisor.CachedImage;
import dev.cordon.sandbox.gvisor.Gvisor;
import dev.cordon.sandbox.gvisor.PullProgress;
import dev.cordon.sandbox.images.internal.Reference;
import dev.cordon.sandbox.internal.Text;
import java.nio.file.Path;
import java.time.Duration;
import java.time.temporal.ChronoUnit;
import java.util.Locale;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(name = "images", description = "Pulls, lists and prunes OCI images.")
final class ImagesCommand {
  private static final String PASSWORD = "CORDON_REGISTRY_PASSWORD";

  @Command(
      name = "pull",
      description = "Fetches an image into the cache, and looks its tag up afresh.",
      preprocessor = AuditCommand.OptionsAnywhere.class)
  void pull(
      @Option(
              names = "--username",
              paramLabel = "NAME",
              description = "Logs in to the registry, with the password in " + PASSWORD + ".")
          @Nullable String username,
      @Option(names = "--trust", paramLabel = "FILE", description = "The registry's private CA.")
          @Nullable Path trust,
      @Parameters(paramLabel = "IMAGE") String image) {
    Gvisor.Builder gvisor = Gvisor.builder().onPull(progress());
    if (username != null && Reference.parse(image) instanceof Reference.Remote remote) {
      gvisor.registryLogin(remote.registry(), username, Secret.fromEnv(PASSWORD));
    }
    if (trust != null) {
      gvisor.trustRegistry(trust);
    }
    print(gvisor.build().images().pull(image));
  }

  @Command(name = "list", description = "Prints each image's id, size, last use and references.")
  void list() {
    Gvisor.local().images().list().forEach(ImagesCommand::print);
  }

  @Command(name = "prune", description = "Deletes and prints the images that no sandbox is using.")
  void prune(
      @Option(
              names = "--unused-for",
              paramLabel = "TIME",
              description = "Keeps those that were used within this time, such as 30d.")
          @Nullable String unusedFor) {
    Duration age = unusedFor == null ? Duration.ZERO : Quantities.duration(unusedFor);
    Gvisor.local().images().prune(age).forEach(ImagesCommand::print);
  }

  /** Returns a listener that writes a line to stderr for each layer. */
  static Consumer<PullProgress> progress() {
    return progress -> {
      if (progress.stage() == PullProgress.Stage.UNPACKING) {
        Cordon.say(
            "pulling %s: %s of %s"
                .formatted(
                    Text.printable(progress.image()),
                    size(progress.bytes()),
                    size(progress.totalBytes())));
      }
    };
  }

  private static void print(CachedImage image) {
    System.out.printf(
        "%s  %10s  %s  %s%n",
        image.id().substring(0, "sha256:".length() + 12),
        size(image.size()),
        image.lastUsed().truncatedTo(ChronoUnit.SECONDS),
        Text.printable(String.join(" ", image.references())));
  }

  private static String size(long bytes) {
    return String.format(Locale.ROOT, "%.1fMiB", bytes / (double) (1 << 20));
  }
}
