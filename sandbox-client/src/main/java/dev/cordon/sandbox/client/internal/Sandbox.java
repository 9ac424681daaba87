package dev.cordon.sandbox.client.internal;

import java.time.Duration;

/** What an API says of one sandbox. */
public interface Sandbox {
  String id();

  /** Returns how long the provider will keep it, by the provider's own clock. */
  Duration timeLeft();

  /** Refuses an id that could not go into paths, host names and messages. */
  static void requireUsableId(String id, Provider provider) {
    if (!id.matches("[A-Za-z0-9][A-Za-z0-9_-]{0,127}")) {
      throw provider.nonsense("did not describe a sandbox with a usable id");
    }
  }
}
