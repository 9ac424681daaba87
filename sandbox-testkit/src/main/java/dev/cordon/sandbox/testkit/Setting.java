package dev.cordon.sandbox.testkit;

import dev.cordon.sandbox.AuditSink;
import dev.cordon.sandbox.Ceiling;
import dev.cordon.sandbox.SandboxSpec;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** What the sessions of one provider share. */
record Setting(Timeline time, Journal journal, List<AuditSink> sinks, @Nullable Ceiling ceiling) {
  SandboxSpec admit(SandboxSpec spec) {
    return ceiling == null ? spec : ceiling.admit(spec);
  }
}
