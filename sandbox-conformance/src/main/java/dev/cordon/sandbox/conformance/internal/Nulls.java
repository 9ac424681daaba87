package dev.cordon.sandbox.conformance.internal;

import dev.cordon.sandbox.Capabilities;
import dev.cordon.sandbox.Secret;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.net.URI;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Finds the methods of a builder that take a null, and so drop a setting in silence. */
public final class Nulls {
  // Every method's other text arguments are valid as one of these.
  private static final List<String> TEXTS = List.of("a", "example.com");

  private Nulls() {}

  /** Returns each parameter that is not marked as nullable, and whose null is not refused. */
  public static List<String> acceptedBy(Supplier<?> builders) {
    List<String> accepted = new ArrayList<>();
    Class<?> type = builders.get().getClass();
    for (Method method : type.getMethods()) {
      if (method.getReturnType() != type || Modifier.isStatic(method.getModifiers())) {
        continue;
      }
      for (int i = 0; i < method.getParameterCount(); i++) {
        int index = i;
        if (!method.getParameterTypes()[i].isPrimitive()
            && !method.getAnnotatedParameterTypes()[i].isAnnotationPresent(Nullable.class)
            && TEXTS.stream().noneMatch(text -> refuses(builders.get(), method, index, text))) {
          accepted.add("argument " + (i + 1) + " of " + method);
        }
      }
    }
    return accepted;
  }

  private static boolean refuses(Object builder, Method method, int index, String text) {
    Class<?>[] types = method.getParameterTypes();
    @Nullable Object[] arguments = new Object[types.length];
    for (int i = 0; i < types.length; i++) {
      arguments[i] = i == index ? null : sample(types[i], text);
    }
    try {
      method.invoke(builder, arguments);
      return false;
    } catch (InvocationTargetException e) {
      // Not for the sake of another argument.
      return e.getCause() instanceof NullPointerException
          || String.valueOf(e.getCause()).contains("null");
    } catch (IllegalAccessException e) {
      throw new IllegalStateException(e);
    }
  }

  private static Object sample(Class<?> type, String text) {
    if (type == long.class) {
      return 1L << 30;
    }
    Secret secret = Secret.of("canary");
    return Stream.<Object>of(
            text,
            new String[] {"example.com"},
            secret,
            Duration.ofDays(1),
            (Supplier<Secret>) () -> secret,
            URI.create("https://example.com"),
            Capabilities.Isolation.SHARED_KERNEL,
            Capabilities.Location.THIS_MACHINE)
        .filter(type::isInstance)
        .findFirst()
        .orElseThrow(() -> new IllegalStateException("Add a sample of " + type));
  }
}
