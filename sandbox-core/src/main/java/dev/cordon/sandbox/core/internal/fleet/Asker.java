package dev.cordon.sandbox.core.internal.fleet;

import dev.cordon.sandbox.internal.Require;
import dev.cordon.sandbox.internal.Text;
import java.io.IOException;
import java.net.InetAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import org.jspecify.annotations.Nullable;

/**
 * Who asks for a halt, a release or a destroy. It is their machine's word, and proves nothing.
 *
 * @param isOperator whether they asked from a shell, and not through an application
 */
public record Asker(
    String user, String host, long pid, boolean isOperator, @Nullable String reason) {
  private static final class ThisMachine {
    static final String HOST = host();

    private static String host() {
      Path kernel = Path.of("/proc/sys/kernel/hostname");
      try {
        // The JDK asks a name server first, which may be slow or know nothing of this machine.
        return Files.exists(kernel)
            ? Files.readString(kernel).strip()
            : InetAddress.getLocalHost().getHostName();
      } catch (IOException e) {
        return "unknown";
      }
    }
  }

  public static Asker application() {
    return here(System.getProperty("user.name"), false, null);
  }

  public static Asker operator(@Nullable String reason) {
    String user = System.getProperty("user.name");
    String sudoer = System.getenv().getOrDefault("SUDO_USER", user);
    return here(
        sudoer.equals(user) ? user : sudoer + " as " + user,
        true,
        reason == null ? null : Require.name(reason, "A reason"));
  }

  private static Asker here(String user, boolean isOperator, @Nullable String reason) {
    return new Asker(user, ThisMachine.HOST, ProcessHandle.current().pid(), isOperator, reason);
  }

  @Override
  public String toString() {
    return Text.printable((isOperator ? "" : "the application of ") + user + "@" + host);
  }
}
