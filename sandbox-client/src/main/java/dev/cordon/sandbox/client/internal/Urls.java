package dev.cordon.sandbox.client.internal;

import java.net.URI;
import java.util.regex.Pattern;
import okhttp3.HttpUrl;

/** The URLs to which a key may be sent. */
public final class Urls {
  private static final Pattern LOOPBACK =
      Pattern.compile("localhost|::1|127(\\.(25[0-5]|2[0-4]\\d|1?\\d?\\d)){3}");
  // Names and addresses that reach this machine's own ports. Resolvers also read 127.1, 0x7f000001
  // and 0177.0.0.1 so, and therefore a number counts unless it is written in the usual way.
  private static final Pattern MAYBE_LOCAL =
      Pattern.compile(
          "(.*\\.)?localhost\\.?|::1?|(0|127)\\..*\\.\\d+"
              + "|(?!(0|[1-9]\\d{0,2})(\\.(0|[1-9]\\d{0,2})){3}$)(.*\\.)?(\\d+|0x\\p{XDigit}*)\\.?");

  private Urls() {}

  /** No message repeats the URL, which may have a key in it. */
  public static HttpUrl checked(URI uri) {
    HttpUrl url = HttpUrl.parse(uri.toString());
    if (url == null || uri.getHost() == null) {
      throw Options.invalid("That is not an HTTP URL. Give one such as https://api.example.com.");
    }
    Options.require(
        uri.getRawUserInfo() == null && url.query() == null && url.fragment() == null,
        "An endpoint's URL cannot have a user, a query or a fragment. Give the key to apiKey().");
    Options.require(
        url.isHttps() || isLoopback(url),
        "Plain HTTP to " + url.host() + " would show the API key to the network. Use https.");
    return url;
  }

  /**
   * Says whether the key may go to a URL that the API has named. A remote API has no business with
   * this machine's own ports.
   */
  public static boolean mayFollow(HttpUrl api, HttpUrl named) {
    return isLoopback(api)
        ? named.isHttps() || isLoopback(named)
        : named.isHttps() && !MAYBE_LOCAL.matcher(named.host()).matches();
  }

  private static boolean isLoopback(HttpUrl url) {
    return LOOPBACK.matcher(url.host()).matches();
  }
}
