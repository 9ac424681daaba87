package dev.cordon.sandbox.core.internal.lifecycle;

import dev.cordon.sandbox.SandboxSpec;
import dev.cordon.sandbox.core.internal.channel.Message;
import dev.cordon.sandbox.core.internal.egress.Trust;
import java.util.LinkedHashMap;
import java.util.Map;

/** The second step of opening: what makes a machine one session's. It can be sent again. */
final class Binding {
  private static final Map<String, String> DEFAULTS =
      Map.of(
          "PATH",
          "/home/sandbox/.local/bin:/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin"
              + ":/bin:/opt/cordon/bin",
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
          "1");

  private Binding() {}

  static Map<String, String> environment(
      String sessionId, SandboxSpec spec, Map<String, String> standIns) {
    Map<String, String> env = new LinkedHashMap<>(DEFAULTS);
    env.putAll(Trust.GUEST_ENV);
    env.put("CORDON_SESSION_ID", sessionId);
    env.putAll(spec.env());
    env.putAll(standIns);
    return env;
  }

  static Message of(Map<String, String> env) {
    Message bind = Message.of("bind");
    env.forEach((name, value) -> bind.with("env", name + "=" + value));
    return bind;
  }

  static Message withFiles(Message bind, Map<String, byte[]> files) {
    files.forEach((name, content) -> bind.with("name", name).with("content", content));
    return bind;
  }
}
