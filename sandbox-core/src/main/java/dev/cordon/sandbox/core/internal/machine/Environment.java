package dev.cordon.sandbox.core.internal.machine;

import static java.nio.charset.StandardCharsets.US_ASCII;

import dev.cordon.sandbox.Limits;
import dev.cordon.sandbox.SandboxSpec;
import dev.cordon.sandbox.core.internal.channel.Kind;
import dev.cordon.sandbox.core.internal.channel.Message;
import dev.cordon.sandbox.core.internal.egress.Trust;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** The variables of a session's commands, and the message that binds a machine to them. */
final class Environment {
  private static final Map<String, String> DEFAULTS =
      Map.of(
          "HOME",
          "/home/sandbox",
          "USER",
          "sandbox",
          "LANG",
          "C.UTF-8",
          // Or what a script printed before its timeout would be lost in its buffer.
          "PYTHONUNBUFFERED",
          "1",
          // The image is read-only, so pip can only install into the sandbox's own home.
          "PIP_BREAK_SYSTEM_PACKAGES",
          "1",
          // Likewise npm's global packages, whose programs are then on the PATH.
          "NPM_CONFIG_PREFIX",
          "/home/sandbox/.local");

  private static final String PATH =
      "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin:/opt/cordon/bin";

  // No event tells the sandbox of a change that the host makes.
  private static final Map<String, String> POLLING =
      Map.of(
          "CHOKIDAR_USEPOLLING", "true",
          "WATCHPACK_POLLING", "true",
          "WATCHFILES_FORCE_POLLING", "true",
          "DOTNET_USE_POLLING_FILE_WATCHER", "true",
          "TSC_WATCHFILE", "DynamicPriorityPolling",
          "TSC_WATCHDIRECTORY", "RecursiveDirectoryUsingDynamicPriorityPolling");

  // As system settings, which a user's and a repository's override. The files of a read-only mount
  // have another owner, and a sandbox has no other user to guard against.
  private static final Map<String, byte[]> GIT_FILES =
      Map.of(
          "git-defaults",
          "[safe]\ndirectory = *\n[user]\nname = Sandbox\nemail = sandbox@cordon.invalid\n"
              .getBytes(US_ASCII),
          "gitconfig",
          "[include]\npath = git-defaults\npath = /etc/gitconfig\n".getBytes(US_ASCII));

  private Environment() {}

  /** Returns the variables that follow from the kind and the size of a machine. */
  static Map<String, String> ofMachine(SandboxSpec spec, Limits limits, boolean isEnclosure) {
    Map<String, String> env = new LinkedHashMap<>();
    if (spec.runsAsRoot()) {
      // Its /etc/gitconfig includes the defaults, so that "git config --system" works.
      env.put("USER", "root");
      env.put("DEBIAN_FRONTEND", "noninteractive");
    } else {
      env.put("GIT_CONFIG_SYSTEM", "/run/cordon/gitconfig");
    }
    if (isEnclosure) {
      // These ask by system calls, which there tell of the whole machine.
      String cpus = Long.toString((long) Math.ceil(limits.cpus()));
      Stream.of("GOMAXPROCS", "OMP_NUM_THREADS", "DOTNET_PROCESSOR_COUNT")
          .forEach(name -> env.put(name, cpus));
      env.put(
          "JAVA_TOOL_OPTIONS",
          "%s -XX:MaxRAM=%s -XX:ActiveProcessorCount=%s"
              .formatted(Trust.GUEST_ENV.get("JAVA_TOOL_OPTIONS"), limits.memory(), cpus));
    } else if (spec.mounts().stream().anyMatch(mount -> !mount.isWritable())) {
      env.putAll(POLLING);
    }
    return env;
  }

  static Map<String, String> of(
      String sessionId, String imagePath, Map<String, String> machine, Map<String, String> own) {
    Map<String, String> env = new LinkedHashMap<>(DEFAULTS);
    env.put("PATH", path(imagePath));
    env.putAll(Trust.GUEST_ENV);
    env.putAll(machine);
    env.put("CORDON_SESSION_ID", sessionId);
    env.putAll(own);
    return env;
  }

  /** Returns the variables of a machine that has no programs to configure. */
  static Map<String, String> ofRuntime(String sessionId, Map<String, String> own) {
    Map<String, String> env = new LinkedHashMap<>(DEFAULTS);
    env.keySet().retainAll(List.of("HOME", "USER", "LANG"));
    env.put("CORDON_SESSION_ID", sessionId);
    env.putAll(own);
    return env;
  }

  static String path(String imagePath) {
    return Stream.of(("/home/sandbox/.local/bin:" + imagePath + ":" + PATH).split(":"))
        .filter(folder -> folder.startsWith("/"))
        .distinct()
        .collect(Collectors.joining(":"));
  }

  static Message bind(Map<String, String> env, Map<String, byte[]> files) {
    Message bind = Message.of(Kind.BIND);
    env.forEach((name, value) -> bind.with("env", name + "=" + value));

    // The certificates come once for each machine, and these with them.
    for (Map<String, byte[]> each : files.isEmpty() ? List.of(files) : List.of(files, GIT_FILES)) {
      each.forEach((name, content) -> bind.with("name", name).with("content", content));
    }
    return bind;
  }
}
