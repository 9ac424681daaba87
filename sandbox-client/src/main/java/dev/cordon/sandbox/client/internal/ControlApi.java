package dev.cordon.sandbox.client.internal;

import com.fasterxml.jackson.databind.JsonNode;
import dev.cordon.sandbox.SandboxException.Code;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Supplier;
import okhttp3.HttpUrl;
import okhttp3.Request;
import org.jspecify.annotations.Nullable;

/**
 * The calls of a provider's REST API that concern one session's sandbox.
 *
 * @param <S> what the API says of a sandbox
 */
public abstract class ControlApi<S extends Sandbox> {
  /**
   * What the sessions of one driver share.
   *
   * @param owner a random mark of the driver
   */
  public record Deployment(Transport transport, HttpUrl url, String owner) {}

  private final Deployment deployment;
  private final Account account;
  private final String session;

  protected ControlApi(Deployment deployment, Account account, String session) {
    this.deployment = deployment;
    this.account = account;
    this.session = session;
  }

  /** Asks once for a sandbox, which the provider is to destroy after this long. */
  protected abstract S create(@Nullable String image, long seconds, Attempts attempts);

  /** Asks once for the sandboxes that carry this session's labels. */
  protected abstract List<String> labelled(Attempts attempts);

  /** Asks once about a sandbox. */
  protected abstract S lookUp(String id, Attempts attempts);

  /** Has the provider destroy the sandbox this long from now, whatever was set before. */
  protected abstract void setTimeout(String id, long seconds);

  /** Destroys a sandbox, and returns once the API denies that it exists. */
  protected abstract void destroy(String id, Attempts attempts);

  /** Returns whether the API itself says that there is no such thing. A proxy's 404 is no proof. */
  protected abstract boolean isNotFound(Reply reply);

  public final S describe(String id) {
    Attempts attempts = attempts();
    return attempts.repeatable(
        () -> {
          S sandbox = lookUp(id, attempts);
          if (!sandbox.id().equals(id)) {
            throw account.provider().nonsense("described another sandbox than " + id);
          }
          return sandbox;
        });
  }

  public final Transport transport() {
    return deployment.transport;
  }

  public final Account account() {
    return account;
  }

  public final Attempts attempts() {
    return Attempts.ordinary(transport().timeout());
  }

  /** Sends a request with the API key, and returns the reply whatever its status. */
  public final Reply send(Supplier<Request.Builder> request, Attempts attempts) {
    return account.withKey(
        key ->
            transport()
                .exchange(
                    transport().prepare(account.provider().authorize(request.get(), key)),
                    attempts.timeout(),
                    account));
  }

  protected final String session() {
    return session;
  }

  protected final Map<String, String> labels() {
    Map<String, String> labels = new LinkedHashMap<>();
    labels.put("cordon_session", session);
    labels.put("cordon_owner", deployment.owner);
    return labels;
  }

  /** An endpoint that ignores a filter must not have us take someone else's sandbox. */
  protected final boolean isOurs(JsonNode labels) {
    return labels().entrySet().stream()
        .allMatch(label -> Json.text(labels, label.getKey()).equals(label.getValue()));
  }

  protected final Reply existing(Reply reply, String verb, String id) {
    String doing = verb + " the sandbox " + id;
    if (isNotFound(reply)) {
      throw reply.refusal(doing, Code.SESSION_ENDED, "It is gone, so open a new session.");
    }
    return reply.require(doing);
  }

  protected static Fault stillThere(String id) {
    return new Fault(
        Code.BACKEND_FAILED,
        Fault.Effect.UNKNOWN,
        "The provider still has the sandbox " + id + " after being told to destroy it.");
  }

  protected final Request.Builder post(String path, JsonNode body) {
    return at(path).post(Body.json(body));
  }

  protected final Request.Builder at(String path) {
    return new Request.Builder().url(url(path).build());
  }

  protected final HttpUrl.Builder url(String path) {
    return deployment.url.newBuilder().addPathSegments(path);
  }
}
