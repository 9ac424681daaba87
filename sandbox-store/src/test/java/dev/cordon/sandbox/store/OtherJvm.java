package dev.cordon.sandbox.store;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.cordon.sandbox.Identity;
import dev.cordon.sandbox.SandboxException;
import dev.cordon.sandbox.SandboxException.Code;
import dev.cordon.sandbox.SandboxSession;
import dev.cordon.sandbox.SandboxSpec;
import dev.cordon.sandbox.Selector;
import dev.cordon.sandbox.SessionInfo;
import dev.cordon.sandbox.TeardownReport;
import dev.cordon.sandbox.core.internal.audit.AuditTrail;
import dev.cordon.sandbox.core.internal.audit.Recorder;
import dev.cordon.sandbox.core.internal.engine.EndCause;
import dev.cordon.sandbox.core.internal.engine.QuotaLimit;
import dev.cordon.sandbox.core.internal.fleet.Fleet;
import dev.cordon.sandbox.core.internal.fleet.Journal;
import dev.cordon.sandbox.core.internal.fleet.Member;
import dev.cordon.sandbox.core.internal.store.Records;
import dev.cordon.sandbox.core.internal.store.Records.Entry;
import dev.cordon.sandbox.core.internal.store.Replica;
import dev.cordon.sandbox.core.internal.store.StoreSettings;
import dev.cordon.sandbox.core.internal.time.Scheduler;
import java.io.BufferedReader;
import java.io.File;
import java.io.IOException;
import java.io.InputStreamReader;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.UUID;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import javax.crypto.spec.SecretKeySpec;

/** A JVM on a folder store, with neither the AWS SDK nor a JDBC driver. It answers line by line. */
final class OtherJvm implements AutoCloseable {
  final Process process;

  OtherJvm(Path folder) throws IOException {
    String classPath =
        Stream.of(System.getProperty("java.class.path").split(File.pathSeparator, -1))
            .filter(entry -> !entry.matches(".*(awssdk|postgresql|HikariCP).*"))
            .collect(Collectors.joining(File.pathSeparator));
    process = start(classPath, OtherJvm.class, folder.toString());
  }

  static Process start(String classPath, Class<?> main, String argument) throws IOException {
    return new ProcessBuilder(
            Path.of(System.getProperty("java.home"), "bin", "java").toString(),
            "-XX:TieredStopAtLevel=1",
            "-XX:+UseSerialGC",
            "-cp",
            classPath,
            main.getName(),
            argument)
        .redirectError(ProcessBuilder.Redirect.INHERIT)
        .start();
  }

  void tell(String line) throws IOException {
    process.outputWriter().write(line + "\n");
    process.outputWriter().flush();
  }

  String hear() throws IOException {
    return process.inputReader().readLine();
  }

  void signal(String name) throws Exception {
    new ProcessBuilder("bash", "-c", "kill -s " + name + " " + process.pid()).start().waitFor();
  }

  @Override
  public void close() {
    process.destroyForcibly().onExit().join();
  }

  /** Returns a value that shows any tear: a count, many times over. */
  static byte[] valueOf(int count) {
    return (count + "\n").repeat(2000).getBytes(UTF_8);
  }

  static int countIn(Entry entry) {
    return Integer.parseInt(new String(entry.value(), UTF_8).lines().findFirst().orElseThrow());
  }

  static int increment(Records records) throws IOException {
    while (true) {
      Entry seen = records.read("count").orElseThrow();
      if (records.write("count", seen.revision(), valueOf(countIn(seen) + 1))) {
        return countIn(seen) + 1;
      }
    }
  }

  public static void main(String[] arguments) throws Exception {
    StoreSettings store =
        Stores.folder(Path.of(arguments[0]), new SecretKeySpec(new byte[32], "AES"))
            .withLease(Duration.ofMinutes(10))
            .settings();
    Fleet fleet =
        new Fleet(
            new Replica(store, Scheduler.SYSTEM),
            List.of(new QuotaLimit(Selector.tenant("acme"), 7, null)),
            new Journal(new AuditTrail.Options(List.of(), false, null), Scheduler.SYSTEM),
            Scheduler.SYSTEM);
    BufferedReader in = new BufferedReader(new InputStreamReader(System.in, UTF_8));
    for (String line = in.readLine(); line != null; line = in.readLine()) {
      if (line.equals("count")) {
        while (!in.ready()) {
          System.out.println(increment(store.records()));
        }
      } else if (!line.equals("stop")) {
        Identity identity = SandboxSpec.builder().agent("test").tenant(line).build().identity();
        System.out.println(IntStream.range(0, 7).filter(i -> opens(fleet, identity)).count());
      } else {
        System.out.println("stopped");
      }
    }
  }

  private static boolean opens(Fleet fleet, Identity identity) {
    try {
      fleet.admit(identity, () -> new Idle(UUID.randomUUID().toString(), identity));
      return true;
    } catch (SandboxException e) {
      if (e.code() != Code.QUOTA_EXCEEDED) {
        throw e;
      }
      return false;
    }
  }

  /** A session with no sandbox, which is all that a quota needs. */
  private record Idle(String id, Identity identity) implements Member {
    @Override
    public SessionInfo info() {
      return SessionInfo.of(id, identity, SandboxSession.State.RUNNING, Instant.EPOCH);
    }

    @Override
    public void end(EndCause cause) {}

    @Override
    public TeardownReport awaitTeardown(Duration waited) {
      throw new UnsupportedOperationException();
    }

    @Override
    public Recorder trail() {
      return (type, details) -> {};
    }
  }
}
