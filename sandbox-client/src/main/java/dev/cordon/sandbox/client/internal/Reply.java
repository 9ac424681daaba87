package dev.cordon.sandbox.client.internal;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.JsonNode;
import dev.cordon.sandbox.SandboxException.Code;
import dev.cordon.sandbox.client.internal.Fault.Effect;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.util.Locale;
import java.util.Objects;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import okhttp3.Response;
import okio.BufferedSource;
import org.jspecify.annotations.Nullable;

/** A whole response of bounded size, and what it means if it is an error. */
public final class Reply {
  private static final int LONGEST = 1 << 20;
  private static final Pattern TITLE = Pattern.compile("(?i)<title>([^<]{1,200})</title>");

  private final Provider provider;
  private final int status;
  private final String host;
  private final Instant date;
  private final Duration retryAfter;
  private final @Nullable Boolean shouldRetry;
  private final JsonNode json;
  private final String said;

  private Reply(Response response, byte[] body, Account account) {
    provider = account.provider();
    status = response.code();
    host = response.request().url().host();
    date = Objects.requireNonNullElseGet(response.headers().getInstant("Date"), Instant::now);
    retryAfter = retryAfter(response, provider.waitHeader(response), date);
    shouldRetry = provider.shouldRetry(response);
    json = Json.parse(body);
    said = response.isSuccessful() ? "" : said(json, body, account);
  }

  public static Reply read(Response response, Account account) throws IOException {
    BufferedSource source = Objects.requireNonNull(response.body()).source();
    if (source.request(LONGEST + 1L)) {
      throw account.provider().nonsense("sent a reply of more than " + (LONGEST >> 20) + "MiB");
    }
    return new Reply(response, source.readByteArray(), account);
  }

  private static Duration retryAfter(Response response, String header, Instant now) {
    String value = Objects.requireNonNullElse(response.header(header), "");
    if (value.matches("\\d{1,12}")) {
      return Duration.ofSeconds(Long.parseLong(value));
    }
    Instant time = response.headers().getInstant(header);
    return time == null || time.isBefore(now) ? Duration.ZERO : Duration.between(now, time);
  }

  private static String said(JsonNode json, byte[] body, Account account) {
    if (json.path("message").isTextual()) {
      return ": " + account.quote(Json.text(json, "message"));
    }
    String text = account.hide(new String(body, UTF_8)).strip();
    if (!text.startsWith("<")) {
      return text.isEmpty() ? "" : ": " + Quotes.of(text);
    }
    Matcher title = TITLE.matcher(text);
    return " with an HTML page"
        + (title.find() ? " titled " + Quotes.of(title.group(1).strip()) : "")
        + ", perhaps from a proxy";
  }

  public int status() {
    return status;
  }

  public JsonNode json() {
    return json;
  }

  /** Returns the time by the endpoint's clock. */
  public Instant date() {
    return date;
  }

  public boolean mentions(String words) {
    return Json.text(json, "message").toLowerCase(Locale.ROOT).contains(words);
  }

  /** Returns this reply if it is a success, and otherwise throws. */
  public Reply require(String doing) {
    if (status / 100 != 2) {
      throw fault(doing);
    }
    return this;
  }

  public Fault fault(String doing) {
    Fault particular = provider.explain(this, doing);
    if (particular != null) {
      return particular;
    }
    return switch (status) {
      case 401, 403 ->
          refusal(doing, Code.UNAUTHORIZED, "Check the API key, and that its team may do this.");
      case 402 -> refusal(doing, Code.PAYMENT_REQUIRED, "Check the account's billing.");
      case 404, 405 -> refusal(doing, Code.BACKEND_UNAVAILABLE, provider.checkTheUrl());
      case 400, 413, 422 ->
          refusal(
              doing,
              Code.UNSUPPORTED,
              "Change the spec, the " + provider.image() + " or the account's plan.");
      case 429 ->
          fault(
              doing,
              Code.RATE_LIMITED,
              Effect.DEFERRED,
              "Close some sessions, lower startsPerSecond, or try again later.");
      case 408, 504 -> fault(doing, Code.BACKEND_TIMEOUT, Effect.UNKNOWN, "Try again later.");
      default ->
          status / 100 == 3
              ? refusal(
                  doing,
                  Code.BACKEND_UNAVAILABLE,
                  "Redirects are not followed: give the final URL.")
              : fault(doing, Code.BACKEND_FAILED, Effect.UNKNOWN, "Check the provider's status.");
    };
  }

  public Fault refusal(String doing, Code code, String cure) {
    return fault(doing, code, Effect.REFUSED, cure);
  }

  public Fault fault(String doing, Code code, Effect effect, String cure) {
    String wait =
        retryAfter.isZero() ? "" : " It asks for a wait of " + retryAfter.toSeconds() + "s.";
    return new Fault(
        code,
        effect,
        "Could not %s: %s answered %d%s.%s %s".formatted(doing, host, status, said, wait, cure),
        retryAfter,
        shouldRetry);
  }
}
