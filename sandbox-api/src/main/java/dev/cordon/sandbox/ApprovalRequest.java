package dev.cordon.sandbox;

import dev.cordon.sandbox.internal.Host;
import dev.cordon.sandbox.internal.Require;
import dev.cordon.sandbox.internal.Text;
import dev.cordon.sandbox.internal.ValueObject;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * What an {@link Approver} is asked about: one HTTP request, or one connection whose bytes the
 * gateway does not read. The workload chose the host, the method and the path, so show them to a
 * person through {@link #toString}.
 */
public final class ApprovalRequest extends ValueObject {
  private final String sessionId;
  private final Identity identity;
  private final String scheme;
  private final String host;
  private final int port;
  private final @Nullable String method;
  private final @Nullable String path;
  private final boolean webSocket;
  private final String rule;

  private ApprovalRequest(Builder builder) {
    sessionId = builder.sessionId;
    identity = builder.identity;
    scheme = builder.scheme;
    host = builder.host;
    port = builder.port;
    method = builder.method;
    path = builder.path;
    webSocket = builder.webSocket;
    rule = builder.rule == null ? origin() : builder.rule;
  }

  /** Starts a question about a connection. For providers and tests. */
  public static Builder builder(
      String sessionId, Identity identity, String scheme, String host, int port) {
    return new Builder(sessionId, identity, scheme, host, port);
  }

  /** Returns the id of the session that asks. */
  public String sessionId() {
    return sessionId;
  }

  /** Returns whom the session acts for. */
  public Identity identity() {
    return identity;
  }

  /** Returns {@code https}, {@code http} or {@code tcp}. */
  public String scheme() {
    return scheme;
  }

  /** Returns the host, in lower-case ASCII. It has not been looked up for this question. */
  public String host() {
    return host;
  }

  /** Returns the port. */
  public int port() {
    return port;
  }

  /** Returns the method, unless this is raw TCP or TLS that passes through. */
  public Optional<String> method() {
    return Optional.ofNullable(method);
  }

  /** Returns the path as it was sent, without its query, wherever the method is known. */
  public Optional<String> path() {
    return Optional.ofNullable(path);
  }

  /** Returns whether the request opens a WebSocket, whose messages then pass both ways. */
  public boolean isWebSocket() {
    return webSocket;
  }

  /** Returns the rule that {@link Approval#forSession} would add. */
  public String rule() {
    return rule;
  }

  private String origin() {
    return scheme + "://" + Host.parse(host).inUrl() + ":" + port;
  }

  /**
   * Returns one line such as {@code GET https://example.com:443/a}. Its path is cut at 200
   * characters, and has no space and nothing that a terminal, HTML or a Markdown link would obey.
   */
  @Override
  public String toString() {
    return (method == null ? "" : Text.inert(method) + " ")
        + origin()
        + (path == null ? "" : Text.inert(path))
        + (webSocket ? " (WebSocket)" : "");
  }

  /** Builds an {@link ApprovalRequest}. */
  public static final class Builder {
    private final String sessionId;
    private final Identity identity;
    private final String scheme;
    private final String host;
    private final int port;
    private @Nullable String method;
    private @Nullable String path;
    private boolean webSocket;
    private @Nullable String rule;

    private Builder(String sessionId, Identity identity, String scheme, String host, int port) {
      this.sessionId = Require.given(sessionId, "A session's id");
      this.identity = Require.given(identity, "An identity");
      this.scheme = Require.given(scheme, "A scheme");
      this.host = Host.parse(host).toString();
      this.port = port;
    }

    /** Makes it a question about one request. */
    public Builder request(String method, String path) {
      this.method = Require.given(method, "A method");
      this.path = Require.given(path, "A path");
      return this;
    }

    /** Says whether the request opens a WebSocket. */
    public Builder webSocket(boolean webSocket) {
      this.webSocket = webSocket;
      return this;
    }

    /** Sets the rule for the session. The default is the scheme, the host and the port. */
    public Builder rule(String rule) {
      this.rule = Require.given(rule, "A rule");
      return this;
    }

    /** Returns the question. */
    public ApprovalRequest build() {
      return new ApprovalRequest(this);
    }
  }
}
