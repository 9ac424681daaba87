package dev.cordon.sandbox.core.internal.store;

import dev.cordon.sandbox.SandboxException;
import dev.cordon.sandbox.internal.Text;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import javax.crypto.SecretKey;

/**
 * What a {@code Store} holds. The records' {@code toString} names the store in messages.
 *
 * @param keys the present key and then the earlier ones, or none for a tool that reads no content
 */
public record StoreSettings(Records records, Blobs blobs, List<SecretKey> keys, Duration lease) {
  /** Returns the failure of a call to the store, which was made to do this. */
  public SandboxException unavailable(String doing, IOException cause) {
    return new SandboxException(
        SandboxException.Code.STORE_UNAVAILABLE,
        "Cannot %s, since the store (%s) failed: %s."
            .formatted(doing, records, Text.printable(cause.toString())),
        cause);
  }
}
