package dev.cordon.sandbox.core.internal.engine;

import dev.cordon.sandbox.Desktop;
import dev.cordon.sandbox.ForwardedPort;
import dev.cordon.sandbox.GuardedPort;
import dev.cordon.sandbox.SandboxFiles;
import dev.cordon.sandbox.SandboxProcess;
import dev.cordon.sandbox.SandboxSession;
import dev.cordon.sandbox.SandboxSession.State;
import dev.cordon.sandbox.TeardownReport.Reason;
import dev.cordon.sandbox.core.internal.BulkInput;
import dev.cordon.sandbox.core.internal.BulkOutput;
import dev.cordon.sandbox.core.internal.audit.CallLog;
import dev.cordon.sandbox.core.internal.observe.Operation;
import dev.cordon.sandbox.core.internal.observe.SessionObserver;
import dev.cordon.sandbox.internal.FileTree;
import dev.cordon.sandbox.internal.Interruptible;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.lang.ref.Cleaner;
import java.lang.ref.Reference;
import java.lang.reflect.InvocationHandler;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.lang.reflect.Proxy;
import java.lang.reflect.UndeclaredThrowableException;
import java.util.Locale;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Stands between the application and a session, and is reachable for exactly as long as the
 * application can still use that: through the session itself, its files, a process, a desktop, a
 * forwarded port, a stream or a call under way. Cordon holds it only weakly, so once the collector
 * finds it, the session has been dropped and is torn down. It also records the calls on the files,
 * and times all calls.
 */
final class SessionHandle {
  private static final Logger LOG = LoggerFactory.getLogger(SessionHandle.class);
  private static final Set<Class<?>> WRAPPED =
      Set.of(
          SandboxFiles.class,
          SandboxProcess.class,
          ForwardedPort.class,
          GuardedPort.class,
          Desktop.class);
  private static final Set<String> WORK_WITHOUT_ARGUMENTS =
      Set.of(
          "waitFor",
          "takeBackgroundOutput",
          "syncMounts",
          "saveWorkspace",
          "pause",
          "resume",
          "desktop",
          "screenshot",
          "pointer",
          "watch",
          "takeOver",
          "stop");
  private static final Set<String> UNOBSERVED =
      Set.of("asOneCall", "onEnd", "takeBackgroundOutput");

  /** Starts its thread only when first used. */
  private static final class Collector {
    static final Cleaner CLEANER = Cleaner.create();
  }

  private interface Call<T> {
    T run() throws IOException;
  }

  final SandboxSession proxy;
  private final CallLog log;
  private final Calls calls;
  private final SessionObserver observer;

  SessionHandle(Session session, CallLog log, Calls calls, boolean endsWhenDropped) {
    this.log = log;
    this.calls = calls;
    observer = log.observer();
    proxy = (SandboxSession) wrap(SandboxSession.class, session);
    if (endsWhenDropped) {
      Collector.CLEANER.register(this, () -> dropped(session));
    }
  }

  private static void dropped(Session session) {
    if (session.state() == State.RUNNING || session.state() == State.PAUSED) {
      LOG.warn("The session {} was never closed. Use try-with-resources.", session.id());
      session.end(EndCause.of(Reason.DROPPED, "The application let go of it without closing it."));
    }
  }

  @SuppressWarnings("NullAway") // It does not see that the result of the work may be null.
  private Object wrap(Class<?> type, Object target) {
    return Proxy.newProxyInstance(
        type.getClassLoader(),
        new Class<?>[] {target instanceof FileTree ? FileTree.class : type},
        (self, method, arguments) -> {
          if (method.getName().equals("equals")) {
            return self == arguments[0];
          }
          if (method.getReturnType() != CompletableFuture.class) {
            return isObserved(type, method)
                ? observer.run(
                    begin(type, method.getName()), () -> invoke(target, method, arguments))
                : invoke(target, method, arguments);
          }
          if (!observer.isOn() || method.getParameterTypes()[0] == String.class) {
            // On the proxy, so that the thread that does the work holds it.
            return InvocationHandler.invokeDefault(self, method, arguments);
          }
          Method blocking =
              type.getMethod(method.getName().replace("Async", ""), method.getParameterTypes());
          // Begun here, since only this thread knows the caller's span.
          Operation call = begin(type, blocking.getName());
          return Interruptible.call(
              () -> observer.run(call, () -> invokeUnchecked(target, blocking, arguments)));
        });
  }

  private @Nullable Object invoke(Object target, Method method, Object[] arguments)
      throws Throwable {
    if (SandboxFiles.class.isAssignableFrom(method.getDeclaringClass())) {
      log.fileCall(method, arguments);
    }
    boolean counts = isWork(method);
    if (counts) {
      calls.enter();
    }
    try {
      Class<?> returned = method.getReturnType();
      Object value = method.invoke(target, arguments);
      return WRAPPED.contains(returned)
          ? wrap(returned, value)
          : returned == Object.class ? value : wrapStream(value);
    } catch (InvocationTargetException e) {
      throw e.getCause();
    } finally {
      if (counts) {
        calls.leave();
      }
      Reference.reachabilityFence(this);
    }
  }

  private Object invokeUnchecked(Object target, Method method, Object[] arguments) {
    try {
      return Objects.requireNonNull(invoke(target, method, arguments));
    } catch (RuntimeException | Error e) {
      throw e;
    } catch (Throwable e) {
      throw new UndeclaredThrowableException(e);
    }
  }

  private boolean isObserved(Class<?> type, Method method) {
    return observer.isOn()
        && (type == SandboxSession.class || type == SandboxFiles.class)
        && (isWork(method) || method.getName().equals("lockDown"))
        && !UNOBSERVED.contains(method.getName());
  }

  private Operation begin(Class<?> type, String method) {
    String name = method.replaceAll("(?=[A-Z])", "_").toLowerCase(Locale.ROOT);
    return observer.begin(type == SandboxFiles.class ? "files." + name : name);
  }

  /** What only asks, such as {@code state()}, must not keep a session from being drained. */
  private static boolean isWork(Method method) {
    return method.getParameterCount() > 0 || WORK_WITHOUT_ARGUMENTS.contains(method.getName());
  }

  private <T> T during(Call<T> call) throws IOException {
    calls.enter();
    try {
      return call.run();
    } finally {
      calls.leave();
      Reference.reachabilityFence(this);
    }
  }

  private @Nullable Object wrapStream(@Nullable Object value) {
    if (value instanceof InputStream in) {
      return new BulkInput() {
        @Override
        protected int fill(byte[] buffer, int offset, int length) throws IOException {
          return during(() -> in.read(buffer, offset, length));
        }

        @Override
        public int available() throws IOException {
          return in.available();
        }

        @Override
        public void close() throws IOException {
          in.close();
        }
      };
    }
    if (value instanceof OutputStream out) {
      return new BulkOutput() {
        @Override
        protected void put(byte[] buffer, int offset, int length) throws IOException {
          during(
              () -> {
                out.write(buffer, offset, length);
                return true;
              });
        }

        @Override
        public void close() throws IOException {
          during(
              () -> {
                out.close();
                return true;
              });
        }
      };
    }
    return value;
  }
}
