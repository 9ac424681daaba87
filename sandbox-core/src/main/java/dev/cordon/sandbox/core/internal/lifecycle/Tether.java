package dev.cordon.sandbox.core.internal.lifecycle;

import dev.cordon.sandbox.core.internal.BulkInput;
import dev.cordon.sandbox.core.internal.BulkOutput;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.lang.ref.Reference;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Proxy;
import org.jspecify.annotations.Nullable;

/**
 * Is reachable for exactly as long as the application can still use a session: through the session
 * itself, its files, a process, a forwarded port or a stream, or by being in the middle of a call.
 */
final class Tether {
  /** A call into the session. */
  interface Call<T, E extends Exception> {
    T run() throws E;
  }

  <T, E extends Exception> T during(Call<T, E> call) throws E {
    try {
      return call.run();
    } finally {
      Reference.reachabilityFence(this);
    }
  }

  /** Wraps an object so that it, and each stream that it returns, holds this tether. */
  <T> T attach(Class<T> type, T target) {
    return type.cast(
        Proxy.newProxyInstance(
            type.getClassLoader(),
            new Class<?>[] {type},
            (proxy, method, arguments) -> {
              if (method.getName().equals("equals")) {
                return proxy == arguments[0];
              }
              try {
                return attachStream(method.invoke(target, arguments));
              } catch (InvocationTargetException e) {
                throw e.getCause();
              } finally {
                Reference.reachabilityFence(this);
              }
            }));
  }

  private @Nullable Object attachStream(@Nullable Object value) {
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
