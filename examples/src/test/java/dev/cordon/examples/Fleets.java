package dev.cordon.examples;

import dev.cordon.sandbox.Selector;
import dev.cordon.sandbox.core.Backend;
import dev.cordon.sandbox.core.Quota;
import dev.cordon.sandbox.core.Sandboxes;
import dev.cordon.sandbox.core.Store;
import dev.cordon.sandbox.store.Stores;
import javax.crypto.SecretKey;
import javax.sql.DataSource;
import software.amazon.awssdk.services.s3.S3Client;

/** A provider that shares its quotas and its kill switch with those on other machines. */
final class Fleets {
  private Fleets() {}

  static Sandboxes replica(DataSource dataSource, S3Client s3, SecretKey key) {
    Store store = Stores.postgres(dataSource, s3, "my-bucket", key);
    Sandboxes sandboxes =
        Sandboxes.builder(Backend.local())
            .store(store)
            .quota(Quota.concurrentSessions(Selector.tenant("acme"), 20))
            .build();
    return sandboxes;
  }
}
