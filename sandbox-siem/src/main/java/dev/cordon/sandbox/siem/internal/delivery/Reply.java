package dev.cordon.sandbox.siem.internal.delivery;

import java.time.Duration;

/** What a server's answer means for a batch. The reason is in Cordon's own words. */
record Reply(Kind kind, String reason, Duration retryAfter) {
  static final Reply ACCEPTED = new Reply(Kind.ACCEPTED, "");

  enum Kind {
    ACCEPTED,
    /** The server is down or busy. */
    LATER,
    /** The token, URL or server is set up wrongly. The events are fine, so they stay. */
    MISCONFIGURED,
    /** Either that, or something on the way objects to what the batch says. */
    FORBIDDEN,
    /** The batch is too large, or some event in it is bad. */
    SPLIT,
    /** The protocol forbids sending any of the batch again. */
    REFUSED
  }

  Reply(Kind kind, String reason) {
    this(kind, reason, Duration.ZERO);
  }

  boolean isRetried() {
    return kind == Kind.LATER || kind == Kind.MISCONFIGURED || kind == Kind.FORBIDDEN;
  }
}
