package dev.cordon.sandbox.daytona;

import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.util.function.Function;
import javax.net.ServerSocketFactory;
import mockwebserver3.Dispatcher;
import mockwebserver3.MockResponse;
import mockwebserver3.MockWebServer;
import mockwebserver3.RecordedRequest;

/** Starts servers on loopback that can speak WebSocket. */
final class Servers {
  private Servers() {}

  static MockWebServer start(Function<RecordedRequest, MockResponse> answer) throws IOException {
    return start(new MockWebServer(), answer);
  }

  static MockWebServer start(MockWebServer server, Function<RecordedRequest, MockResponse> answer)
      throws IOException {
    server.setServerSocketFactory(new NoDelay());
    server.setDispatcher(
        new Dispatcher() {
          @Override
          public MockResponse dispatch(RecordedRequest request) {
            return answer.apply(request);
          }
        });
    server.start(InetAddress.getByName("127.0.0.1"), 0);
    return server;
  }

  static String url(MockWebServer server, String path) {
    return "http://127.0.0.1:" + server.getPort() + path;
  }

  static MockResponse reply(int status, Object body) {
    return new MockResponse.Builder().code(status).body(body.toString()).build();
  }

  /** Or each small message would wait 40 ms for an acknowledgement. */
  private static final class NoDelay extends ServerSocketFactory {
    @Override
    public ServerSocket createServerSocket() throws IOException {
      return new ServerSocket() {
        @Override
        public Socket accept() throws IOException {
          Socket socket = super.accept();
          socket.setTcpNoDelay(true);
          return socket;
        }
      };
    }

    @Override
    public ServerSocket createServerSocket(int port) {
      throw new UnsupportedOperationException();
    }

    @Override
    public ServerSocket createServerSocket(int port, int backlog) {
      throw new UnsupportedOperationException();
    }

    @Override
    public ServerSocket createServerSocket(int port, int backlog, InetAddress address) {
      throw new UnsupportedOperationException();
    }
  }
}
