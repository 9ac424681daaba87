package dev.cordon.sandbox.core.internal.ingress;

/**
 * Why a request was kept from the sandbox. No reason quotes the request, which may hold a token.
 */
public enum Rejection {
  MALFORMED(400, "This is not an HTTP/1 request with one reading, or its head is too large."),
  TOO_SLOW(408, "The request's head did not arrive in time."),
  WRONG_HOST(421, "This port answers only as 127.0.0.1, as localhost and under its link's name."),
  OTHER_ORIGIN(403, "Pages of other origins may not use this port."),
  NO_TOKEN(401, "Open this port's link, or send its token as Authorization: Bearer <token>."),
  TOKEN_IN_URL(400, "The sandbox would see a token in the URL. Send it in Authorization only."),
  SERVICE_WORKER(403, "A service worker could read this port's link, so none may be installed.");

  final int status;
  final String message;

  Rejection(int status, String message) {
    this.status = status;
    this.message = message;
  }
}
