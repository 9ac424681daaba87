package dev.cordon.sandbox.core.internal.egress;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import io.netty.handler.codec.http.HttpHeaders;
import java.io.IOException;
import java.io.OutputStream;
import java.util.Arrays;
import java.util.List;
import java.util.Map;

/**
 * Writes HTTP/1.1. Every message is written afresh from what was parsed, with framing of the
 * gateway's own, so the far side cannot read it differently than the gateway did.
 */
final class HttpOutput {
  private static final List<String> HOP_BY_HOP =
      List.of(
          "connection",
          "keep-alive",
          "proxy-connection",
          "proxy-authorization",
          "te",
          "trailer",
          "transfer-encoding",
          "upgrade",
          "http2-settings");

  private final OutputStream out;

  HttpOutput(OutputStream out) {
    this.out = out;
  }

  static void dropHopByHop(HttpHeaders headers) {
    HOP_BY_HOP.forEach(headers::remove);
  }

  static String head(String firstLine, HttpHeaders headers) {
    StringBuilder head = new StringBuilder(firstLine).append("\r\n");
    for (Map.Entry<String, String> header : headers) {
      head.append(header.getKey()).append(": ").append(header.getValue()).append("\r\n");
    }
    return head.append("\r\n").toString();
  }

  void text(String text) throws IOException {
    out.write(text.getBytes(ISO_8859_1));
  }

  void content(byte[] data, int length, boolean chunked) throws IOException {
    if (!chunked) {
      out.write(data, 0, length);
    } else if (length > 0) {
      byte[] size = (Integer.toHexString(length) + "\r\n").getBytes(ISO_8859_1);
      byte[] chunk = Arrays.copyOf(size, size.length + length + 2);
      System.arraycopy(data, 0, chunk, size.length, length);
      chunk[chunk.length - 2] = '\r';
      chunk[chunk.length - 1] = '\n';
      out.write(chunk);
    }
  }

  void endContent(boolean chunked) throws IOException {
    if (chunked) {
      text("0\r\n\r\n");
    }
  }
}
