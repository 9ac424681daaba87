package dev.cordon.sandbox.daytona.internal;

import static dev.cordon.sandbox.daytona.internal.DaytonaProvider.DAYTONA;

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
import okhttp3.HttpUrl;
import okhttp3.Request;
import org.jspecify.annotations.Nullable;

/** The calls of Daytona's REST API that concern one session's sandbox. */
final class DaytonaApi extends ControlApi<DaytonaSandbox> {
  // Longer than the last stretch of a lifetime, in which nothing is renewed.
  private static final int IDLE_MINUTES = 10;
  private static final int MOST_PAGES = 20;

  private final @Nullable String region;
  private volatile boolean hasTtl;

  DaytonaApi(Deployment deployment, Account account, String session, @Nullable String region) {
    super(deployment, account, session);
    this.region = region;
  }

  @Override
  protected DaytonaSandbox create(@Nullable String snapshot, long seconds, Attempts attempts) {
    // Names are unique, so nothing on the way can make a second by repeating the request.
    ObjectNode body = Json.object().put("name", session());
    body.put("public", false).put("networkBlockAll", true).put("ttlMinutes", minutes(seconds));
    // A sandbox that was only stopped would keep its files for good.
    body.put("autoStopInterval", IDLE_MINUTES).put("autoDeleteInterval", 0);
    labels().forEach(body.putObject("labels")::put);
    if (snapshot != null) {
      body.put("snapshot", snapshot);
    }
    if (region != null) {
      body.put("target", region);
    }
    Reply reply = send(() -> post("sandbox", body), attempts);
    String doing =
        "create a sandbox" + (snapshot == null ? "" : " from the snapshot " + Quotes.of(snapshot));
    if (reply.status() == 404 && reply.mentions("region")) {
      throw reply.refusal(doing, Code.UNSUPPORTED, "Check region() and DAYTONA_TARGET.");
    }
    return described(reply.require(doing));
  }

  @Override
  protected List<String> labelled(Attempts attempts) {
    ObjectNode filter = Json.object();
    labels().forEach(filter::put);
    HttpUrl.Builder next = url("sandbox").addQueryParameter("labels", filter.toString());
    List<String> ids = new ArrayList<>();
    for (int page = 0; page < MOST_PAGES; page++) {
      Reply reply = send(() -> new Request.Builder().url(next.build()), attempts);
      JsonNode items = reply.require("list sandboxes").json().path("items");
      if (!items.isArray()) {
        throw DAYTONA.nonsense("did not send a list of sandboxes");
      }
      for (JsonNode listed : items) {
        if (isOurs(listed.path("labels"))) {
          ids.add(new DaytonaSandbox(listed, reply.date()).id());
        }
      }
      String cursor = Json.text(reply.json(), "nextCursor");
      if (cursor.isEmpty()) {
        break;
      }
      next.setQueryParameter("cursor", cursor);
    }
    // One that came on two pages must not be taken for its own double, and destroyed.
    return ids.stream().distinct().toList();
  }

  @Override
  protected DaytonaSandbox lookUp(String id, Attempts attempts) {
    return described(existing(send(() -> at("sandbox/" + id), attempts), "look up", id));
  }

  private DaytonaSandbox described(Reply reply) {
    DaytonaSandbox sandbox = new DaytonaSandbox(reply.json(), reply.date());
    if (sandbox.hasTtl()) {
      hasTtl = true;
    }
    return sandbox;
  }

  @Override
  protected void setTimeout(String id, long seconds) {
    if (hasTtl) {
      renew(id, "ttl/" + minutes(seconds));
    }
    renew(id, "last-activity");
  }

  private void renew(String id, String path) {
    Attempts attempts = attempts();
    attempts.repeatable(
        () ->
            existing(
                send(() -> post("sandbox/" + id + "/" + path, Json.object()), attempts),
                "set the timeout of",
                id));
  }

  private static long minutes(long seconds) {
    return (seconds + 59) / 60;
  }

  /** The API only begins to destroy it, and answers 409 while any change is under way. */
  @Override
  protected void destroy(String id, Attempts attempts) {
    attempts.repeatablePatiently(
        () -> {
          Reply deleted = send(() -> at("sandbox/" + id).delete(null), attempts);
          Reply after = send(() -> at("sandbox/" + id), attempts);
          String state = Json.text(after.json(), "state");
          if (isNotFound(after) || (after.status() == 200 && state.equals("destroyed"))) {
            return after;
          }
          if (deleted.status() != 409 && !isNotFound(deleted) && !state.equals("destroying")) {
            deleted.require("destroy the sandbox " + id);
          }
          after.require("check that the sandbox " + id + " is gone");
          throw stillThere(id);
        });
  }

  /** An unknown route is a 404 too, which says "Cannot GET". */
  @Override
  protected boolean isNotFound(Reply reply) {
    return reply.status() == 404 && reply.mentions("sandbox") && reply.mentions("not found");
  }
}
