package dev.cordon.sandbox.client.internal;

import dev.cordon.sandbox.Capabilities;
import dev.cordon.sandbox.SandboxException;
import dev.cordon.sandbox.SecretSource;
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
    require(
        timeout.compareTo(Duration.ofSeconds(1)) >= 0
            && timeout.compareTo(Duration.ofMinutes(5)) <= 0,
        "requestTimeout must be from 1 second to 5 minutes, not " + timeout + ".");
    return timeout;
  }

  public static int checkedRate(int count) {
    require(count >= 1, "startsPerSecond must be at least 1, not " + count + ".");
    return count;
  }

  public static String checkedName(@Nullable String name, String what) {
    if (name == null || name.isBlank()) {
      throw invalid(what + " cannot be null or empty.");
    }
    require(
        name.length() <= 256 && name.chars().noneMatch(Character::isISOControl),
        what + " must be one line of at most 256 characters.");
    return name;
  }

  public static void require(boolean condition, String otherwise) {
    if (!condition) {
      throw invalid(otherwise);
    }
  }

  public static SandboxException invalid(String message) {
    return new SandboxException(SandboxException.Code.INVALID_ARGUMENT, message);
  }
}
