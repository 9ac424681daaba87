package dev.cordon.sandbox.core.internal.egress;

import dev.cordon.sandbox.AuditEvent;
import dev.cordon.sandbox.core.internal.audit.Details;
import dev.cordon.sandbox.core.internal.audit.Keys;
import dev.cordon.sandbox.core.internal.egress.Authorizer.Mode;
import dev.cordon.sandbox.internal.EgressRequest;
import dev.cordon.sandbox.internal.EgressRule.Scheme;
import dev.cordon.sandbox.internal.Text;
import io.netty.handler.codec.http.DefaultHttpRequest;
import io.netty.handler.codec.http.HttpMethod;
import io.netty.handler.codec.http.HttpRequest;
import io.netty.handler.codec.http.HttpVersion;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.Map;
import java.util.concurrent.CompletableFuture;

/**
 * Takes a request through the gateway's decisions and its audit events, in the gateway's order,
 * with no socket. No name is resolved, so only an address that is written out meets the guard.
 */
public final class DryRun {
  private DryRun() {}

  /** Returns whether a request would be sent. Here its path may end in a query. */
  public static boolean attempt(Egress egress, EgressRequest request, Map<String, String> headers) {
    Destination to = new Destination(request.host(), request.port());
    AuditEvent.Type step = AuditEvent.Type.DNS_QUESTION;
    Details details = Details.of(Keys.TYPE, "A");
    boolean connected = false;
    try {
      if (to.host().isName()) {
        boolean listed = egress.authorizer.policy().names(to.host());
        if (!listed && !egress.askable.names(to.host())) {
          throw egress.authorizer.unlisted(to.host());
        }
        egress.audit.lookedUp(to.host(), listed, details);
      }

      step = AuditEvent.Type.CONNECTION;
      details = Details.of(Keys.PORT, to.port());
      Mode mode = mode(egress, to, request.scheme());
      CompletableFuture<?> patient = new CompletableFuture<>();
      egress.authorizer.check(to, mode, egress.approvals.await(to, mode, patient));
      RequestHead head = null;
      if (mode.readsRequests()) {
        step = AuditEvent.Type.REQUEST;
        details = Details.of(Keys.PORT, to.port());
        HttpRequest given =
            new DefaultHttpRequest(
                HttpVersion.HTTP_1_1, HttpMethod.valueOf(request.method()), request.path());
        headers.forEach(given.headers()::add);
        given.headers().set("Host", to.toString());
        head = new RequestHead(given, to, request.scheme(), egress.broker);
        details = EgressAudit.details(head.exchange().request());
        egress.authorizer.check(head.exchange(), egress.approvals.await(head.exchange(), patient));
      }
      if (!to.host().isName()) {
        egress.dialer.checked(to, egress.authorizer.rangesNaming(to));
      }
      egress.audit.connecting(to, mode.name(), null);
      connected = true;

      if (head != null) {
        head.certificate();
        head.setBodyHash(Text.sha256(""));
        head.forServer();
        egress.audit.sending(head.exchange());
      }
      return true;
    } catch (Refusal refusal) {
      egress.audit.denied(step, refusal, details);
      return false;
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    } finally {
      if (connected) {
        egress.audit.closed(to, 0, 0, null);
      }
    }
  }

  private static Mode mode(Egress egress, Destination to, Scheme scheme) throws Refusal {
    Authorizer authorizer = egress.authorizer;
    if (!authorizer.speaksHttp(to)
        || scheme == Scheme.TCP
        || (authorizer.needsApproval(to) && egress.askable.reachesOnlyRaw(to))) {
      return Mode.RAW;
    }
    return scheme == Scheme.HTTP ? Mode.PLAIN_HTTP : authorizer.tlsMode(to);
  }
}
