package dev.cordon.sandbox;

/**
 * Supplies the real secret behind a {@link Credential}. A {@link Secret} is its own source.
 *
 * <pre>{@code
 * SecretSource perUser = identity -> Secret.of(vault.tokenFor(identity.user().orElseThrow()));
 * }</pre>
 *
 * <p>A source is first asked when the sandbox uses the credential within its scope. It is asked
 * again shortly before its secret expires, and after the grant is renewed.
 */
@FunctionalInterface
public interface SecretSource {
  /**
   * Returns the secret for a session. If this throws, the request is denied, and the sandbox is
   * told nothing of the exception.
   */
  Secret fetch(Identity identity);

  /**
   * Takes back a secret that {@link #fetch} returned, once its grant has ended. A source that mints
   * tokens revokes them here; the default does nothing. If this throws, the {@link TeardownReport}
   * says so.
   */
  default void release(Secret secret) {}
}
