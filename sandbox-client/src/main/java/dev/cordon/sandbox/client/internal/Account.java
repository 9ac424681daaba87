package dev.cordon.sandbox.client.internal;

import dev.cordon.sandbox.Identity;
import dev.cordon.sandbox.SandboxException;
import dev.cordon.sandbox.SandboxException.Code;
import dev.cordon.sandbox.Secret;
import dev.cordon.sandbox.SecretSource;
import java.time.Duration;
import java.time.Instant;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Function;
import java.util.regex.Pattern;
import okio.ByteString;

/** The API key that one sandbox is paid with, and the secrets to keep out of text about it. */
public final class Account {
  private static final Pattern FIT_FOR_A_HEADER = Pattern.compile("[!-~]+");

  private final Provider provider;
  private final SecretSource source;
  private final Identity identity;
  private final Duration timeout;
  private final Set<String> secrets = ConcurrentHashMap.newKeySet();
  private volatile Secret key;

  public Account(Provider provider, SecretSource source, Identity identity, Duration timeout) {
    this.provider = provider;
    this.source = source;
    this.identity = identity;
    this.timeout = timeout;
    this.key = fetch();
  }

  Provider provider() {
    return provider;
  }

  /** Sends a request with the key, and once more if that is refused and the source has another. */
  public Reply withKey(Function<String, Reply> send) {
    String first = key();
    Reply reply = send.apply(first);
    return reply.status() == 401 && replace(first) ? send.apply(key()) : reply;
  }

  public String key() {
    if (hasExpired(key)) {
      key = fetch();
    }
    return key.reveal();
  }

  /** Asks the source again, and returns whether it now has another key than the refused one. */
  private boolean replace(String refused) {
    key = fetch();
    return !key.reveal().equals(refused);
  }

  /** Returns a value that is equal for equal keys, and does not tell them. */
  String fingerprint() {
    return ByteString.encodeUtf8(key()).sha256().hex();
  }

  /** Returns whether a secret can be sent. OkHttp would refuse any other by quoting it. */
  public boolean admit(String secret) {
    if (!FIT_FOR_A_HEADER.matcher(secret).matches()) {
      return false;
    }
    secrets.add(secret);
    return true;
  }

  public String hide(String text) {
    String hidden = text;
    for (String secret : secrets) {
      hidden = hidden.replace(secret, "[hidden]");
    }
    return hidden;
  }

  /** Quotes the endpoint's own words, which may echo what it was sent. */
  public String quote(String text) {
    return Quotes.of(hide(text));
  }

  private Secret fetch() {
    CompletableFuture<Secret> asked =
        CompletableFuture.supplyAsync(
            () -> Objects.requireNonNull(source.fetch(identity)), Background.POOL);
    if (!Background.awaitDone(asked, timeout)) {
      throw failed("did not answer in " + timeout.toSeconds() + "s");
    }
    Secret fetched;
    try {
      fetched = asked.join();
    } catch (CompletionException e) {
      // Only the class, since a source's message may hold what it was reading.
      throw failed("threw " + Objects.requireNonNullElse(e.getCause(), e).getClass().getName());
    }
    if (hasExpired(fetched)) {
      throw failed("gave a key that has expired");
    }
    if (!admit(fetched.reveal())) {
      throw failed("gave a key with a space or a character outside ASCII");
    }
    return fetched;
  }

  private static boolean hasExpired(Secret secret) {
    return secret.expiresAt().filter(end -> !end.isAfter(Instant.now())).isPresent();
  }

  private SandboxException failed(String how) {
    return new SandboxException(
        Code.SOURCE_FAILED,
        "The source of the %s API key %s. Check that source.".formatted(provider.name(), how));
  }
}
