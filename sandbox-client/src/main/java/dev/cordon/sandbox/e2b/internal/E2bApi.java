package dev.cordon.sandbox.e2b.internal;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.cordon.sandbox.SandboxException.Code;
import dev.cordon.sandbox.client.internal.Account;
import dev.cordon.sandbox.client.internal.Attempts;
import dev.cordon.sandbox.client.internal.ControlApi;
import dev.cordon.sandbox.client.internal.Json;
import dev.cordon.sandbox.client.internal.Quotes;
import dev.cordon.sandbox.client.internal.Reply;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.stream.Collectors;
import okhttp3.Request;
import org.jspecify.annotations.Nullable;

/** The calls of E2B's REST API that concern one session's sandbox. */
public final class E2bApi extends ControlApi<E2bSandbox> {
  private final AtomicBoolean onlyV1;

  /** Takes a flag of the driver's, which is set once the deployment has proved an older one. */
  public E2bApi(Deployment deployment, Account account, String session, AtomicBoolean onlyV1) {
    super(deployment, account, session);
    this.onlyV1 = onlyV1;
  }

  @Override
  protected E2bSandbox create(@Nullable String image, long seconds, Attempts attempts) {
    String template = Objects.requireNonNull(image);
    ObjectNode body = Json.object().put("templateID", template).put("timeout", seconds);
    // A paused sandbox would keep the workload's memory and files for good.
    body.put("autoPause", false).put("allow_internet_access", false);
    body.putObject("network").put("allowPublicTraffic", false);
    labels().forEach(body.putObject("metadata")::put);
    if (!onlyV1.get()) {
      Reply reply =
          send(() -> post("v2/sandboxes", body).header("Idempotency-Key", session()), attempts);
      if (!lacksRoute(reply)) {
        return created(reply, template);
      }
    }
    body.put("secure", true);
    E2bSandbox sandbox = created(send(() -> post("sandboxes", body), attempts), template);
    onlyV1.set(true);
    return sandbox;
  }

  private E2bSandbox created(Reply reply, String template) {
    String doing = "create a sandbox from the template " + Quotes.of(template);
    if (isNotFound(reply)) {
      throw reply.refusal(
          doing, Code.IMAGE_UNAVAILABLE, "Check its name, and that the key's team has built it.");
    }
    return new E2bSandbox(reply.require(doing).json(), reply.date());
  }

  @Override
  protected List<String> labelled(Attempts attempts) {
    Reply reply = send(() -> listing("v2/sandboxes"), attempts);
    if (lacksRoute(reply)) {
      reply = send(() -> listing("sandboxes"), attempts);
    }
    if (!reply.require("list sandboxes").json().isArray()) {
      throw E2bProvider.E2B.nonsense("did not send a list of sandboxes");
    }
    List<String> ids = new ArrayList<>();
    for (JsonNode listed : reply.json()) {
      if (isOurs(listed.path("metadata"))) {
        ids.add(new E2bSandbox(listed, reply.date()).id());
      }
    }
    return ids;
  }

  private Request.Builder listing(String path) {
    String filter =
        labels().entrySet().stream()
            .map(label -> label.getKey() + "=" + label.getValue())
            .collect(Collectors.joining("&"));
    return new Request.Builder().url(url(path).addQueryParameter("metadata", filter).build());
  }

  @Override
  protected E2bSandbox lookUp(String id, Attempts attempts) {
    Reply reply = existing(send(() -> at("sandboxes/" + id), attempts), "look up", id);
    return new E2bSandbox(reply.json(), reply.date());
  }

  @Override
  protected void setTimeout(String id, long seconds) {
    Attempts attempts = attempts();
    JsonNode body = Json.object().put("timeout", seconds);
    attempts.repeatable(
        () ->
            existing(
                send(() -> post("sandboxes/" + id + "/timeout", body), attempts),
                "set the timeout of",
                id));
  }

  @Override
  protected void destroy(String id, Attempts attempts) {
    attempts.repeatable(
        () -> {
          Reply killed = send(() -> at("sandboxes/" + id).delete(null), attempts);
          if (!isNotFound(killed)) {
            killed.require("destroy the sandbox " + id);
          }
          Reply after = send(() -> at("sandboxes/" + id), attempts);
          if (isNotFound(after)) {
            return after;
          }
          after.require("check that the sandbox " + id + " is gone");
          throw stillThere(id);
        });
  }

  @Override
  protected boolean isNotFound(Reply reply) {
    return reply.status() == 404
        && reply.json().path("message").isTextual()
        && !reply.mentions("no matching operation");
  }

  /** Returns whether the deployment lacks the route, which older ones say in several ways. */
  private static boolean lacksRoute(Reply reply) {
    return reply.status() == 405
        || (reply.status() == 404 && !reply.mentions("template"))
        || (reply.status() == 400 && reply.mentions("method not allowed"));
  }
}
