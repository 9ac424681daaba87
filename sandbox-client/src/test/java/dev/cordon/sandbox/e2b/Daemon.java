package dev.cordon.sandbox.e2b;

import com.sun.net.httpserver.HttpExchange;
import java.io.IOException;

/** What answers for one of the test endpoint's sandboxes, in envd's protocol. */
interface Daemon {
  void serve(HttpExchange exchange) throws IOException, InterruptedException;

  /** Returns once nothing is left of the machine. */
  void destroy() throws InterruptedException;
}
