package dev.cordon.sandbox.core.internal.observe;

import dev.cordon.sandbox.core.internal.store.Blobs;
import dev.cordon.sandbox.core.internal.store.Records;
import dev.cordon.sandbox.core.internal.store.StoreSettings;
import java.io.IOException;
import java.lang.reflect.InvocationHandler;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.lang.reflect.Proxy;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Times the calls to a store. Only the first few of each operation are spans. The others, and the
 * polls and renewals that go on all day, are only measured.
 */
public final class ObservedStore implements InvocationHandler {
  private static final String NAME = "cordon.store";
  private static final int MOST_SPANS = 50;

  private final Object target;
  private final String part;
  private final Observations observations;

  private ObservedStore(Object target, String part, Observations observations) {
    this.target = target;
    this.part = part;
    this.observations = observations;
  }

  public static StoreSettings of(StoreSettings store, Observations observations) {
    return observations.isOn()
        ? new StoreSettings(
            wrap(Records.class, store.records(), observations),
            wrap(Blobs.class, store.blobs(), observations),
            store.keys(),
            store.lease())
        : store;
  }

  private static <T> T wrap(Class<T> type, T target, Observations observations) {
    return type.cast(
        Proxy.newProxyInstance(
            type.getClassLoader(),
            new Class<?>[] {type},
            new ObservedStore(target, Observations.word(type.getSimpleName()), observations)));
  }

  @Override
  @SuppressWarnings("NullAway") // It does not see that the result of the work may be null.
  public @Nullable Object invoke(Object self, Method method, Object[] arguments) throws Throwable {
    if (!List.of(method.getExceptionTypes()).contains(IOException.class)) {
      return method.getName().equals("equals") ? self == arguments[0] : call(method, arguments);
    }
    String operation = part + "." + method.getName();
    Operation parent = observations.current();
    if (parent.span != null && parent.children.incrementAndGet() <= MOST_SPANS) {
      return observations
          .begin(NAME, operation, parent)
          .run(() -> parent.within(() -> call(method, arguments)));
    }
    return observations.untraced(
        NAME, Map.of("operation", operation), () -> call(method, arguments));
  }

  private @Nullable Object call(Method method, Object[] arguments) throws Throwable {
    try {
      return method.invoke(target, arguments);
    } catch (InvocationTargetException e) {
      throw e.getCause();
    }
  }
}
