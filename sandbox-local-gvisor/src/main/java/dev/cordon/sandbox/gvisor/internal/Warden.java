package dev.cordon.sandbox.gvisor.internal;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.cordon.sandbox.Capabilities.Enforcement;
import dev.cordon.sandbox.core.internal.PythonProgram;
import dev.cordon.sandbox.core.internal.Threads;
import dev.cordon.sandbox.core.internal.channel.Message;
import dev.cordon.sandbox.internal.Text;
import java.io.DataInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.function.Consumer;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The JVM's end of warden.py.
 *
 * <p>The warden starts every sandbox itself, so there is no moment at which one exists and the
 * warden does not know of it. Its input is a pipe that only this JVM holds, so it learns of the
 * JVM's death from the kernel.
 */
final class Warden {
  private static final Logger LOG = LoggerFactory.getLogger(Warden.class);
  private static final PythonProgram PROGRAM =
      new PythonProgram(
          Warden.class,
          "warden",
          "cgroups",
          "state",
          "bundle",
          "meter",
          "subtree",
          "brake",
          "deaths",
          "throttle",
          "control",
          "slack",
          "watch",
          "freezer",
          "sandbox",
          "warden");
  private static final byte[] GOODBYE = {};
  private static final Set<String> LAST_WORDS = Set.of("gone", "orphaned");

  private final Process process;
  private final BlockingQueue<byte[]> outbox = new LinkedBlockingQueue<>();
  private final Map<String, Consumer<Message>> listeners = new ConcurrentHashMap<>();
  private final CompletableFuture<Message> ready = new CompletableFuture<>();
  private final CompletableFuture<String> exited = new CompletableFuture<>();

  private Warden(Process process) {
    this.process = process;
  }

  /** Starts a warden, and returns once it has swept up after any that died before it. */
  static Warden start(Path python, Path stateFolder) {
    List<String> command = new ArrayList<>(List.of(python.toString()));
    command.addAll(PythonProgram.ARGUMENTS);
    // So that people, and other wardens, can tell it apart in a list of processes.
    command.add("cordon-warden");
    ProcessBuilder builder = new ProcessBuilder(command);
    builder.environment().clear();
    builder.environment().putAll(Map.of("PATH", "/usr/bin:/bin", "LANG", "C.UTF-8"));
    Warden warden;
    try {
      warden = new Warden(builder.start());
    } catch (IOException e) {
      throw Prerequisites.unavailable("Cannot run " + python + ": " + e.getMessage() + ".");
    }
    warden.outbox.add(PROGRAM.preamble());
    warden.send(Message.of("hello").with("root", stateFolder.toString()));
    Threads.POOL.execute(warden::write);
    Threads.POOL.execute(warden::read);
    Threads.settle(CompletableFuture.anyOf(warden.ready, warden.exited), Duration.ofSeconds(60));
    if (!warden.ready.isDone()) {
      warden.stop();
      throw Prerequisites.unavailable(
          "Cordon's warden did not start: "
              + Text.quote(warden.exited.getNow("no answer"))
              + ". Check the state folder "
              + stateFolder
              + ", or name another in CORDON_STATE.");
    }
    return warden;
  }

  Path folder() {
    return Path.of(ready.join().text("folder"));
  }

  Enforcement enforcement() {
    return switch (ready.join().text("cgroups")) {
      case "1" -> Enforcement.CGROUP_V1;
      case "2" -> Enforcement.CGROUP_V2;
      default -> Enforcement.WATCHDOG;
    };
  }

  /** Says why the watchdog stands in for cgroups, and the cure. It is empty if it does not. */
  String cgroupObstacle() {
    return ready.join().text("obstacle");
  }

  /** Returns the path by which this JVM can open one of the warden's descriptors. */
  Path descriptor(long number) {
    return Path.of("/proc/" + process.pid() + "/fd/" + number);
  }

  boolean isAlive() {
    return !exited.isDone();
  }

  /** Passes on messages about one sandbox, up to "gone", or to "orphaned" if the warden dies. */
  void listen(String id, Consumer<Message> listener) {
    listeners.put(id, listener);
    if (!isAlive()) {
      orphan();
    }
  }

  /** Sends without waiting, even on a warden that has been stopped by a signal. */
  void send(Message message) {
    if (isAlive()) {
      outbox.add(message.encodeSized());
    }
  }

  /** Asks the warden to destroy what is left and go, and waits for that. */
  void stop() {
    outbox.add(GOODBYE);
    if (!Threads.settle(exited, Duration.ofSeconds(10))) {
      kill();
    }
  }

  /** Kills the warden, and the kernel kills its sandboxes. Their state is left for a sweep. */
  void kill() {
    process.toHandle().destroyForcibly();
    Threads.settle(exited, Duration.ofSeconds(5));
  }

  private void write() {
    try (OutputStream out = process.getOutputStream()) {
      for (byte[] bytes = outbox.take(); bytes.length > 0; bytes = outbox.take()) {
        out.write(bytes);
        out.flush();
      }
    } catch (IOException | InterruptedException e) {
      LOG.debug("The warden has stopped listening", e);
    }
  }

  private void read() {
    String lastWords = "";
    try (DataInputStream in = new DataInputStream(process.getInputStream())) {
      while (true) {
        Message message = Message.readSized(in, 1 << 20);
        if (message.kind().equals("ready")) {
          ready.complete(message);
        } else if (message.kind().equals("failed")) {
          lastWords = message.text("text");
        } else {
          deliver(message);
        }
      }
    } catch (IOException | RuntimeException e) {
      outbox.add(GOODBYE);
    }
    try (InputStream errors = process.getErrorStream()) {
      lastWords += new String(errors.readNBytes(4096), UTF_8);
    } catch (IOException e) {
      LOG.debug("The warden's errors cannot be read", e);
    }
    Threads.settle(process.onExit(), Duration.ofSeconds(5));
    if (ready.isDone() && !lastWords.isBlank()) {
      LOG.error("Cordon's warden failed: {}", Text.printable(lastWords));
    }
    exited.complete(lastWords.strip());
    orphan();
  }

  private void deliver(Message message) {
    String id = message.text("id");
    Consumer<Message> listener =
        LAST_WORDS.contains(message.kind()) ? listeners.remove(id) : listeners.get(id);
    if (listener != null) {
      listener.accept(message);
    }
  }

  private void orphan() {
    List.copyOf(listeners.keySet()).forEach(id -> deliver(Message.of("orphaned").with("id", id)));
  }
}
