package dev.cordon.sandbox.core.internal.ingress;

import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.net.Socket;

/** What passes over one forwarded connection. Each direction has a thread, and ends by itself. */
public interface Passage {
  void toSandbox(OutputStream sandbox) throws IOException;

  void toClient(InputStream sandbox, OutputStream client) throws IOException;

  /** Passes every byte on, unread. */
  static Passage raw(Socket socket) {
    return new Passage() {
      private static final int CHUNK = 64 * 1024;

      @Override
      public void toSandbox(OutputStream sandbox) throws IOException {
        copy(socket.getInputStream(), sandbox);
      }

      @Override
      public void toClient(InputStream sandbox, OutputStream client) throws IOException {
        copy(sandbox, client);
      }

      private void copy(InputStream in, OutputStream out) throws IOException {
        byte[] buffer = new byte[CHUNK];
        for (int count = in.read(buffer); count >= 0; count = in.read(buffer)) {
          out.write(buffer, 0, count);
        }
      }
    };
  }
}
