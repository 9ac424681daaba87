package dev.cordon.sandbox.wasm.internal.guest;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.cordon.sandbox.core.internal.channel.ChannelStream;
import dev.cordon.sandbox.core.internal.channel.Kind;
import dev.cordon.sandbox.core.internal.channel.Message;
import dev.cordon.sandbox.core.internal.egress.Codec;
import dev.cordon.sandbox.core.internal.egress.Transport;
import dev.cordon.sandbox.internal.Host;
import dev.cordon.sandbox.internal.Text;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.Unpooled;
import io.netty.channel.embedded.EmbeddedChannel;
import io.netty.handler.codec.http.DefaultFullHttpRequest;
import io.netty.handler.codec.http.DefaultHttpHeaders;
import io.netty.handler.codec.http.FullHttpRequest;
import io.netty.handler.codec.http.HttpContent;
import io.netty.handler.codec.http.HttpHeaders;
import io.netty.handler.codec.http.HttpMessage;
import io.netty.handler.codec.http.HttpMethod;
import io.netty.handler.codec.http.HttpObject;
import io.netty.handler.codec.http.HttpRequestEncoder;
import io.netty.handler.codec.http.HttpResponse;
import io.netty.handler.codec.http.HttpResponseDecoder;
import io.netty.handler.codec.http.HttpVersion;
import io.netty.handler.codec.http.LastHttpContent;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.net.Socket;
import java.net.SocketException;
import java.net.SocketTimeoutException;
import java.net.URI;
import java.net.URISyntaxException;
import java.net.URLEncoder;
import java.security.GeneralSecurityException;
import java.security.KeyStore;
import java.time.Duration;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.regex.Pattern;
import javax.net.ssl.SSLContext;
import javax.net.ssl.SSLParameters;
import javax.net.ssl.SSLSocket;
import javax.net.ssl.SSLSocketFactory;
import javax.net.ssl.TrustManagerFactory;
import org.jspecify.annotations.Nullable;

/**
 * One request of a guest. It is a client like any in a Linux sandbox: it speaks HTTP and TLS over a
 * connection to the gateway, knows only stand-in tokens, and decides nothing.
 */
final class Http {
  private static final int MOST_REDIRECTS = 20;
  private static final Set<Integer> REDIRECTS = Set.of(301, 302, 303, 307, 308);
  // Browsers and urllib let these through, and URI does not.
  private static final Pattern UNESCAPED =
      Pattern.compile("[^!-~]|[\"<>\\\\^`{|}]|%(?!\\p{XDigit}{2})");

  private static @Nullable SSLSocketFactory tls;

  private final Sandbox sandbox;
  private final Message asked;
  private final HttpHeaders headers = new DefaultHttpHeaders();
  private String method;
  private byte[] body;

  Http(Sandbox sandbox, Message asked) {
    this.sandbox = sandbox;
    this.asked = asked;
    method = asked.text("method");
    body = asked.bytes("body");
  }

  /** Returns the whole response, or an error. */
  Message exchange() {
    try {
      List<String> names = asked.texts("name");
      List<String> values = asked.texts("value");
      for (int i = 0; i < Math.min(names.size(), values.size()); i++) {
        headers.add(names.get(i), values.get(i));
      }
      return follow(parse(asked.text("url")));
    } catch (IOException | URISyntaxException | IllegalArgumentException e) {
      Message error =
          Message.of(Kind.ERROR)
              .with("text", Objects.requireNonNullElse(e.getMessage(), "The response is not HTTP"));
      return e instanceof SocketTimeoutException ? error.with("timeout", 1) : error;
    }
  }

  private static URI parse(String url) throws URISyntaxException {
    return new URI(
        UNESCAPED
            .matcher(url.strip())
            .replaceAll(found -> URLEncoder.encode(found.group(), UTF_8).replace("+", "%20")));
  }

  private Message follow(URI first) throws IOException, URISyntaxException {
    URI url = first;
    for (int hops = 0; hops <= MOST_REDIRECTS; hops++) {
      Message response = send(url);
      int status = (int) response.count("status");
      if (!asked.has("follow") || !REDIRECTS.contains(status) || !response.has("location")) {
        return response.with("url", url.toString()).with("hops", hops);
      }
      URI next = resolve(url, parse(response.text("location")));
      if (!Objects.equals(next.getScheme(), url.getScheme())
          || !Objects.equals(next.getAuthority(), url.getAuthority())) {
        headers.remove("authorization").remove("cookie").remove("host");
      }
      if (status == 303 ? !method.equals("HEAD") : status < 303 && method.equals("POST")) {
        method = "GET";
        body = new byte[0];
        headers.remove("content-type");
      }
      url = next;
    }
    throw new IOException("There were more than " + MOST_REDIRECTS + " redirects");
  }

  /** URI follows an older RFC than HTTP does, which differs where a path is empty. */
  private static URI resolve(URI base, URI reference) {
    URI page = base.getRawPath().isEmpty() ? base.resolve("/") : base;
    if (!reference.toString().startsWith("?")) {
      return page.resolve(reference);
    }
    return URI.create(
        page.getScheme() + "://" + page.getRawAuthority() + page.getRawPath() + reference);
  }

  private Message send(URI url) throws IOException {
    boolean secure = "https".equalsIgnoreCase(url.getScheme());
    int port = url.getPort() >= 0 ? url.getPort() : secure ? 443 : 80;
    Optional<Host> host = Optional.ofNullable(url.getHost()).flatMap(Host::tryParse);
    if (!(secure || "http".equalsIgnoreCase(url.getScheme()))
        || host.isEmpty()
        || port < 1
        || port > 65_535) {
      throw new IOException(
          Text.quote(url.toString()) + " is not an http or https URL with a host");
    }
    byte[] request = encode(url);
    try (ChannelStream stream = sandbox.network.connect(host.get(), port)) {
      if (asked.has("millis")) {
        stream.setPatience(Duration.ofMillis(asked.number("millis", 0, Integer.MAX_VALUE)));
      }
      Socket socket = new StreamSocket(stream);
      if (secure) {
        SSLSocket layered =
            (SSLSocket) tls(sandbox).createSocket(socket, url.getHost(), port, false);
        SSLParameters parameters = layered.getSSLParameters();
        parameters.setEndpointIdentificationAlgorithm("HTTPS");
        layered.setSSLParameters(parameters);
        socket = layered;
      }
      socket.getOutputStream().write(request);
      return receive(socket.getInputStream());
    }
  }

  private static synchronized SSLSocketFactory tls(Sandbox sandbox) throws IOException {
    if (tls == null) {
      try {
        KeyStore roots = KeyStore.getInstance("JKS");
        roots.load(new ByteArrayInputStream(sandbox.file("ca-bundle.jks").orElseThrow()), null);
        TrustManagerFactory trust =
            TrustManagerFactory.getInstance(TrustManagerFactory.getDefaultAlgorithm());
        trust.init(roots);
        SSLContext context = SSLContext.getInstance("TLS");
        context.init(null, trust.getTrustManagers(), null);
        tls = context.getSocketFactory();
      } catch (GeneralSecurityException e) {
        throw new IOException("This JVM cannot verify TLS", e);
      }
    }
    return tls;
  }

  private byte[] encode(URI url) throws IOException {
    String target =
        (url.getRawPath().isEmpty() ? "/" : url.getRawPath())
            + (url.getRawQuery() == null ? "" : "?" + url.getRawQuery());
    FullHttpRequest request =
        new DefaultFullHttpRequest(
            HttpVersion.HTTP_1_1, HttpMethod.valueOf(method), target, Unpooled.wrappedBuffer(body));
    request
        .headers()
        .add(headers)
        .remove("transfer-encoding")
        .remove("content-length")
        .remove("expect")
        .set("connection", "close");
    if (!headers.contains("host")) {
      request.headers().set("host", url.getHost() + (url.getPort() < 0 ? "" : ":" + url.getPort()));
    }
    if (body.length > 0 || Set.of("POST", "PUT", "PATCH").contains(method)) {
      request.headers().set("content-length", body.length);
    }
    ByteArrayOutputStream bytes = new ByteArrayOutputStream();
    EmbeddedChannel encoder = Codec.embed(new HttpRequestEncoder());
    encoder.writeOutbound(request);
    for (ByteBuf piece = encoder.readOutbound(); piece != null; piece = encoder.readOutbound()) {
      piece.readBytes(bytes, piece.readableBytes()).release();
    }
    encoder.finishAndReleaseAll();
    return bytes.toByteArray();
  }

  private Message receive(InputStream in) throws IOException {
    HttpResponseDecoder decoder =
        new HttpResponseDecoder(8192, 65_536, 65_536) {
          @Override
          protected boolean isContentAlwaysEmpty(HttpMessage message) {
            return method.equals("HEAD") || super.isContentAlwaysEmpty(message);
          }
        };
    ByteArrayOutputStream content = new ByteArrayOutputStream();
    HttpResponse head = null;
    try (Codec codec = new Codec(in, 65_536, decoder)) {
      for (Object part = codec.next();
          part instanceof HttpObject decoded && decoded.decoderResult().isSuccess();
          part = codec.next()) {
        if (part instanceof HttpResponse response) {
          head = response;
        }
        if (part instanceof HttpContent piece) {
          piece.content().readBytes(content, piece.content().readableBytes());
          piece.release();
        }
        if (content.size() > Line.LARGEST) {
          throw new IOException("The response has more than 16 MiB. Ask for it in ranges");
        }
        if (part instanceof LastHttpContent && head != null && head.status().code() >= 200) {
          return describe(head).with("body", content.toByteArray());
        }
      }
    }
    throw new IOException("The connection was closed before a whole response came");
  }

  private static Message describe(HttpResponse head) {
    Message response =
        Message.of(Kind.OK)
            .with("status", head.status().code())
            .with("reason", head.status().reasonPhrase());
    head.headers()
        .forEach(header -> response.with("name", header.getKey()).with("value", header.getValue()));
    String location = head.headers().get("location");
    return location == null ? response : response.with("location", location);
  }

  private static final class StreamSocket extends Transport {
    private final ChannelStream stream;

    StreamSocket(ChannelStream stream) throws SocketException {
      this.stream = stream;
    }

    @Override
    protected void whenReadable(Runnable action) {
      stream.whenReadable(action);
    }

    @Override
    public InputStream getInputStream() {
      return stream.input();
    }

    @Override
    public OutputStream getOutputStream() {
      return stream.output();
    }

    @Override
    public void shutdownOutput() {
      stream.end();
    }

    @Override
    @SuppressWarnings("UnsynchronizedOverridesSynchronized")
    public void close() {
      stream.close();
    }
  }
}
