package dev.cordon.sandbox.client.internal;

import dev.cordon.sandbox.Capabilities;
import dev.cordon.sandbox.SecretSource;
import dev.cordon.sandbox.internal.Require;
import java.time.Duration;
import okhttp3.HttpUrl;
import org.jspecify.annotations.Nullable;

/**
 * The settings of one backend.
 *
 * @param apiKey null for the key in the environment
 * @param image for specs that name none, or null for the provider's default
 */
public record Options(
    @Nullable SecretSource apiKey,
    HttpUrl api,
    @Nullable String image,
    @Nullable String region,
    Capabilities.Isolation isolation,
    boolean privateNetworks,
    boolean mounts,
    Duration requestTimeout,
    int startsPerSecond) {
  public static Duration checkedTimeout(Duration timeout) {
    Require.that(
        timeout.compareTo(Duration.ofSeconds(1)) >= 0
            && timeout.compareTo(Duration.ofMinutes(5)) <= 0,
        "requestTimeout must be from 1 second to 5 minutes, not " + timeout + ".");
    return timeout;
  }

  public static int checkedRate(int count) {
    Require.that(count >= 1, "startsPerSecond must be at least 1, not " + count + ".");
    return count;
  }
}
