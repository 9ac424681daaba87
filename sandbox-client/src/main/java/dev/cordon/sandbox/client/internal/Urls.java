package dev.cordon.sandbox.client.internal;

import java.net.URI;
import java.util.regex.Pattern;
import okhttp3.HttpUrl;

/** The URLs to which a key may be sent. */
public final class Urls {
  private static final Pattern LOOPBACK =
      Pattern.compile("localhost|::1|127(\\.(25[0-5]|2[0-4]\\d|1?\\d?\\d)){3}");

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

  public static boolean isLoopback(HttpUrl url) {
    return LOOPBACK.matcher(url.host()).matches();
  }
}
