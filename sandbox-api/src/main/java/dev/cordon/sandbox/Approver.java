package dev.cordon.sandbox;

/**
 * Decides on a request that no rule allows, while the gateway holds its connection.
 *
 * <pre>{@code
 * SandboxSpec.builder()
 *     .agent("analyst")
 *     .approver(request -> chat.confirm("Allow " + request + "?") ? Approval.once() : Approval.deny())
 *     .build();
 * }</pre>
 *
 * <p>It is never asked about what the ceiling forbids, and no answer opens an address that the
 * policy keeps closed, or widens the scope of a credential.
 */
@FunctionalInterface
public interface Approver {
  /**
   * Returns the answer, and may block until there is one. A session has one question open at a
   * time. If the time runs out, or the session ends or is locked down, the thread is interrupted
   * and a later answer is ignored. An exception or a null is a denial.
   */
  Approval ask(ApprovalRequest request) throws Exception;
}
