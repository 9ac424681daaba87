package dev.cordon.sandbox.gvisor;

import dev.cordon.sandbox.SandboxException;
import dev.cordon.sandbox.core.Sandboxes;
import org.junit.jupiter.api.extension.ConditionEvaluationResult;
import org.junit.jupiter.api.extension.ExecutionCondition;
import org.junit.jupiter.api.extension.ExtensionContext;

/** Skips a test where gVisor is not set up. In CI nothing is skipped, so the test fails there. */
final class NeedsGvisor implements ExecutionCondition {
  private static final ConditionEvaluationResult RESULT = evaluate();

  private static ConditionEvaluationResult evaluate() {
    if ("true".equals(System.getenv("CI"))) {
      return ConditionEvaluationResult.enabled("in CI");
    }
    try (Sandboxes sandboxes = Sandboxes.builder(Gvisor.local()).build()) {
      return ConditionEvaluationResult.enabled(sandboxes.capabilities().toString());
    } catch (SandboxException e) {
      return ConditionEvaluationResult.disabled(e.getMessage());
    }
  }

  @Override
  public ConditionEvaluationResult evaluateExecutionCondition(ExtensionContext context) {
    return RESULT;
  }
}
