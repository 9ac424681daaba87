package dev.cordon.sandbox.boot;

import dev.cordon.sandbox.core.Store;
import dev.cordon.sandbox.internal.Require;
import dev.cordon.sandbox.store.Stores;
import dev.cordon.sandbox.store.internal.PostgresStore;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Base64;
import java.util.List;
import java.util.Optional;
import javax.crypto.SecretKey;
import javax.crypto.spec.SecretKeySpec;
import javax.sql.DataSource;
import org.springframework.context.ApplicationContext;
import org.springframework.util.ClassUtils;
import software.amazon.awssdk.services.s3.S3Client;

/** What the {@code cordon.store.*} properties mean. */
final class StoreProperties {
  private final Optional<Path> folder;
  private final Optional<String> bucket;
  private final Optional<String> prefix;
  private final Optional<SecretKey> key;
  private final List<SecretKey> earlierKeys = new ArrayList<>();
  private final Optional<Duration> lease;

  StoreProperties(Keys keys) {
    folder = CordonProperties.file(keys, "store.folder");
    bucket = keys.get("store.bucket", String.class);
    prefix = keys.get("store.prefix", String.class);
    key = keys.get("store.key", String.class).map(text -> decode("store.key", text));
    for (String text : keys.list("store.earlier-keys")) {
      earlierKeys.add(decode("store.earlier-keys", text));
    }
    lease = keys.get("store.lease", Duration.class);
    Require.that(
        folder.isEmpty() || bucket.isEmpty(),
        "Set cordon.store.folder or cordon.store.bucket, and not both.");
    Require.that(
        prefix.isEmpty() || bucket.isPresent(), "cordon.store.prefix needs cordon.store.bucket.");
    Require.that(
        !namesAStore() || key.isPresent(),
        "The store needs a key in cordon.store.key or in the variable CORDON_STORE_KEY."
            + " Make one with: openssl rand -base64 32");
  }

  private static SecretKey decode(String property, String text) {
    try {
      byte[] bytes = Base64.getDecoder().decode(text.strip());
      if (bytes.length >= 16) {
        return new SecretKeySpec(bytes, "AES");
      }
    } catch (IllegalArgumentException e) {
      // Its message would quote a part of the key.
    }
    throw Require.invalid(
        Keys.name(property)
            + " must be at least 16 bytes in base64. Make one with: openssl rand -base64 32");
  }

  private boolean namesAStore() {
    return folder.isPresent() || bucket.isPresent();
  }

  /**
   * Returns the application's own store or the one named here, with the keys and the lease added.
   */
  Optional<Store> store(ApplicationContext beans) {
    Optional<Store> own = Optional.ofNullable(beans.getBeanProvider(Store.class).getIfAvailable());
    Require.that(
        own.isEmpty() || !namesAStore(),
        "cordon.store.%s would have no effect, since the application has its own Store bean. Remove one or the other."
            .formatted(folder.isPresent() ? "folder" : "bucket"));
    Optional<Store> store =
        own.or(() -> folder.map(at -> Stores.folder(at, key.orElseThrow())))
            .or(() -> bucket.map(name -> shared(name, beans)));
    Require.that(
        store.isPresent() || (earlierKeys.isEmpty() && lease.isEmpty()),
        "cordon.store.earlier-keys and cordon.store.lease need cordon.store.folder,"
            + " cordon.store.bucket or a Store bean.");
    for (SecretKey earlier : earlierKeys) {
      store = store.map(it -> it.withEarlierKey(earlier));
    }
    return store.map(it -> lease.map(it::withLease).orElse(it));
  }

  /** Only this method needs the AWS SDK, which is optional. */
  private Store shared(String name, ApplicationContext beans) {
    Require.that(
        ClassUtils.isPresent("software.amazon.awssdk.services.s3.S3Client", beans.getClassLoader()),
        "cordon.store.bucket needs the dependency software.amazon.awssdk:s3.");
    DataSource database =
        bean(
            beans,
            DataSource.class,
            "Add spring-boot-starter-jdbc and PostgreSQL's driver, and set spring.datasource.url.");
    S3Client s3 = bean(beans, S3Client.class, "Declare one, such as S3Client.create().");
    return Stores.postgres(
        database, s3, name, prefix.orElse(PostgresStore.DEFAULT_PREFIX), key.orElseThrow());
  }

  private static <T> T bean(ApplicationContext beans, Class<T> type, String cure) {
    return beans
        .getBeanProvider(type)
        .getIfAvailable(
            () -> {
              throw Require.invalid(
                  "cordon.store.bucket needs a bean of the type %s. %s"
                      .formatted(type.getSimpleName(), cure));
            });
  }
}
