package dev.cordon.sandbox.wasm.internal.guest;

import dev.cordon.sandbox.core.internal.channel.GuestChannel;
import dev.cordon.sandbox.core.internal.channel.Kind;
import dev.cordon.sandbox.core.internal.channel.Message;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;

/** What a session's tasks share. */
final class Sandbox {
  final GuestChannel channel;
  final Modules modules;
  final Disk disk;
  final MemoryBudget memory;
  final Throttle throttle;
  final Network network;
  final long mostTasks;
  final Map<Integer, Task> tasks = new ConcurrentHashMap<>();

  private final Map<String, byte[]> files = new ConcurrentHashMap<>();
  private volatile List<String> environment = List.of();
  private volatile long reportedPeak;

  Sandbox(GuestChannel channel, Message boot, Modules modules) {
    this.channel = channel;
    this.modules = modules;
    disk = new Disk(boot.count("disk"));
    memory = new MemoryBudget(boot.count("memory"));
    throttle = new Throttle(boot.count("millicpus") / 1000.0, this::reportUsage);
    network = new Network(channel);
    mostTasks = boot.count("processes");
  }

  void bind(Message bind) {
    if (bind.has("env")) {
      environment = bind.texts("env");
    }
    keepFiles(bind);
  }

  /** Keeps certificates and libraries, which take no room on the disk. */
  void keepFiles(Message message) {
    List<String> names = message.texts("name");
    List<byte[]> contents = message.all("content");
    for (int i = 0; i < names.size(); i++) {
      files.put(names.get(i), contents.get(i));
    }
  }

  Optional<byte[]> file(String name) {
    return Optional.ofNullable(files.get(name));
  }

  /** Returns the session's variables, each as NAME=value. */
  List<String> environment() {
    return environment;
  }

  Optional<Task> task(Message note) {
    return Optional.ofNullable(tasks.get((int) note.count("task")));
  }

  void describe(Message status) {
    status
        .with("quiet", throttle.quietFor().toMillis())
        .with("disk", disk.used())
        .with("processes", tasks.size())
        .with("memory", memory.used())
        .with("cpu", cpuMillis());
  }

  /** Costs nothing unless the memory has grown past its peak. */
  void reportPeak() {
    if (memory.peak() > reportedPeak) {
      reportUsage();
    }
  }

  void reportUsage() {
    reportedPeak = memory.peak();
    channel.note(
        Message.of(Kind.USAGE)
            .with("cpu", cpuMillis())
            .with("peak", memory.peak())
            .with("throttled", throttle.held().toMillis()));
  }

  private static long cpuMillis() {
    return ProcessHandle.current().info().totalCpuDuration().orElse(Duration.ZERO).toMillis();
  }
}
