package dev.cordon.sandbox.core.internal.audit;

import dev.cordon.sandbox.SandboxSpec;
import dev.cordon.sandbox.core.internal.egress.ProxyRoute;
import dev.cordon.sandbox.internal.Text;
import java.security.GeneralSecurityException;
import java.security.MessageDigest;
import java.security.cert.X509Certificate;
import java.util.HexFormat;
import org.jspecify.annotations.Nullable;

/** Describes, for the trail, all of a session's policy that decides what it can reach. */
public final class PolicyInForce {
  private PolicyInForce() {}

  /** Leaves out the credentials, since each has an event of its own. */
  public static Details details(SandboxSpec spec, @Nullable ProxyRoute proxy) {
    return Details.of(Keys.MOUNTS, spec.mounts())
        .with(Keys.ALLOW, spec.allowlist())
        .with(Keys.HOSTS, spec.hosts())
        .with(Keys.PRIVATE_NETWORKS, spec.privateNetworks())
        .with(Keys.TRUST, spec.trust().stream().map(PolicyInForce::describe).toList())
        .with(Keys.INSPECT_ALL_TLS, spec.inspectsAllTls())
        .with(Keys.FORBID_WEB_SOCKETS, spec.forbidsWebSockets())
        .with(Keys.REUSE_CONNECTIONS, spec.reusesConnections())
        .with(Keys.ASK_ABOUT, spec.approver().isPresent() ? spec.askAbout() : null)
        .with(Keys.ROOT, spec.runsAsRoot())
        .with(Keys.FUNCTIONS, spec.functions().isEmpty() ? null : spec.functions())
        .with(Keys.PROXY, proxy == null ? "none" : proxy.host() + ":" + proxy.port());
  }

  /** Anyone can give an authority any name, so its fingerprint stands beside it. */
  private static String describe(X509Certificate authority) {
    try {
      return Text.quote(authority.getSubjectX500Principal().getName())
          + " sha256:"
          + HexFormat.of()
              .formatHex(MessageDigest.getInstance("SHA-256").digest(authority.getEncoded()));
    } catch (GeneralSecurityException e) {
      throw new IllegalStateException(e);
    }
  }
}
