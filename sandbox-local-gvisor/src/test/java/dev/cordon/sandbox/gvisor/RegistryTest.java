package dev.cordon.sandbox.gvisor;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpHandler;
import com.sun.net.httpserver.HttpServer;
import dev.cordon.sandbox.SandboxException;
import dev.cordon.sandbox.SandboxException.Code;
import dev.cordon.sandbox.SandboxSpec;
import dev.cordon.sandbox.Secret;
import dev.cordon.sandbox.conformance.internal.TestAuthority;
import dev.cordon.sandbox.conformance.internal.WebCanary;
import dev.cordon.sandbox.core.Sandboxes;
import dev.cordon.sandbox.images.internal.Image;
import dev.cordon.sandbox.images.internal.ImageSettings;
import dev.cordon.sandbox.images.internal.ImageStore;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.KeyFactory;
import java.security.Signature;
import java.security.spec.PKCS8EncodedKeySpec;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Base64;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.FutureTask;
import java.util.concurrent.Semaphore;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.bouncycastle.crypto.generators.OpenBSDBCrypt;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.api.io.TempDir;

/** Pulls from real registries, and from stand-ins for what those cannot be made to do. */
@Tag("registry")
class RegistryTest extends CacheFixture {
  private static final String PASSWORD = "correct horse";
  private static final String LOGIN =
      "Basic " + Base64.getEncoder().encodeToString(("ada:" + PASSWORD).getBytes(UTF_8));
  private static final TestImage IMAGE = TestImage.of(TestLayer.withDummyPython());

  @TempDir static Path shared;
  private static RealRegistry registry;

  private final List<HttpServer> servers = new ArrayList<>();

  @BeforeAll
  static void start() throws Exception {
    registry = new RealRegistry(shared, "");
    registry.push("team/app", "v1", IMAGE);
    ChildJvm.run(
        "sh",
        "-c",
        "cd \"$0\" && openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2"
            + " -subj /CN=registry.test -addext subjectAltName=IP:127.0.0.1 -keyout key -out cert",
        shared.toString());
  }

  @AfterAll
  static void stop() {
    if (registry != null) {
      registry.close();
    }
  }

  @AfterEach
  void stopServers() {

    servers.forEach(server -> server.stop(0));
  }

  private Images loggedIn(String address, String password) {
    return gvisor()
        .registryLogin(address, "ada", Secret.of(password))
        .trustRegistry(shared.resolve("cert"))
        .build()
        .images();
  }

  @Test
  void anIndexGivesThisMachinesImageAndProgressIsReported() throws Exception {
    TestImage foreign = TestImage.of(new TestLayer().file("foreign", ""));
    foreign.architecture = "s390x";
    TestImage own =
        TestImage.of(TestLayer.withDummyPython())
            .add(new TestLayer().file("own", "zstd").tar(), TestLayer::zstd);
    String tagged = registry.push("multi", "v1", foreign, own);
    List<PullProgress> heard = new ArrayList<>();
    CachedImage pulled = gvisor().onPull(heard::add).build().images().pull(tagged);

    assertThat(rootOf(pulled).resolve("own")).hasContent("zstd");
    assertThat(pulled.id()).isEqualTo(TestImage.digest(own.config()));
    String pinned = registry.address + "/multi@" + TestImage.digest(TestImage.index(foreign, own));
    assertThat(pulled.references()).containsExactly(tagged, pinned);
    assertThat(heard.stream().map(PullProgress::stage).toList())
        .hasToString("[FETCHING, UNPACKING, FETCHING, UNPACKING, DONE]");
    assertThat(heard.get(4).bytes())
        .isEqualTo(heard.get(4).totalBytes())
        .isEqualTo(own.layers.get(0).length + own.layers.get(1).length);
    assertThat(images().pull(pinned).id()).isEqualTo(pulled.id());
  }

  @Test
  void aTagIsLookedUpAgainOnlyByAPull() throws Exception {
    String tagged = registry.push("moving", "v1", IMAGE);
    String first = images().pull(tagged).id();
    registry.push("moving", "v1", TestImage.of(TestLayer.withDummyPython().file("new", "")));
    try (Image cached = store().open(tagged, () -> false)) {
      assertThat(cached.id()).isEqualTo(first);
      String second = images().pull(tagged).id();
      assertThat(second).isNotEqualTo(first);
      assertThat(images().prune(Duration.ofHours(1))).isEmpty();
      assertThat(images().prune(Duration.ZERO)).extracting(CachedImage::id).containsExactly(second);
    }
    assertThat(images().prune(Duration.ZERO)).extracting(CachedImage::id).containsExactly(first);
    assertCacheIsClean();
  }

  private ImageStore store() {
    return new ImageStore(
        new ImageSettings(
            cache(), Map.of(), List.of(), 1 << 20, 100, ImageSettings.DEFAULTS.listener()));
  }

  @Test
  void truncatedTamperedAndEscapingLayersAreRefusedAndLeaveTheCacheClean() throws Exception {
    TestImage image = TestImage.of(TestLayer.withDummyPython(), new TestLayer().file("top", "1"));
    String reference = registry.push("damaged", "v1", image);
    byte[] layer = image.layers.get(1);
    Files.write(registry.stored(layer), Arrays.copyOf(layer, layer.length - 1));
    assertThat(refusalOf(reference)).contains("Layer 2 of 2", "truncated");
    Files.write(registry.stored(layer), Arrays.copyOf(layer, layer.length + 1));
    assertThat(refusalOf(reference)).contains("Layer 2 of 2", "longer");
    byte[] tampered = layer.clone();
    tampered[4] ^= 1;
    Files.write(registry.stored(layer), tampered);
    assertThat(refusalOf(reference)).contains("Layer 2 of 2 does not match its digest");
    Files.write(registry.stored(layer), layer);

    Files.write(registry.stored(image.manifest()), IMAGE.manifest());
    assertThat(refusalOf(reference + "@" + TestImage.digest(image.manifest())))
        .contains("manifest does not match its digest");
    Files.write(registry.stored(image.manifest()), image.manifest());

    TestLayer escaping = TestLayer.withDummyPython().file("../../../../../../escaped", "");
    assertThat(refusalOf(registry.push("damaged", "v2", TestImage.of(escaping))))
        .contains("leads out");
    assertThat(folder.resolve("escaped")).doesNotExist();
    assertThat(refusalOf(registry.address + "/damaged:v3")).contains("404", "Check the name");
    assertThat(rootOf(images().pull(reference)).resolve("top")).hasContent("1");
  }

  @Test
  void basicAuthWorksOverTlsWithAPrivateAuthority() throws Exception {
    String hash = OpenBSDBCrypt.generate(PASSWORD.toCharArray(), new byte[16], 4);
    Files.writeString(shared.resolve("htpasswd"), "ada:" + hash + "\n");
    String config =
        "  tls: {certificate: @/cert, key: @/key}\nauth: {htpasswd: {realm: r, path: @/htpasswd}}";
    try (RealRegistry guarded = new RealRegistry(shared, config.replace("@", shared.toString()))) {
      String reference = guarded.address + "/team/app:v1";
      assertThat(refusalOf(reference)).contains("trustRegistry");
      assertThat(
              refusal(
                  Code.UNAUTHORIZED, () -> loggedIn(guarded.address, "wrong one").pull(reference)))
          .doesNotContain("wrong one");
      assertThat(refusal(Code.UNAUTHORIZED, () -> loggedIn("other.test", PASSWORD).pull(reference)))
          .contains("give a login");
      assertThat(loggedIn(guarded.address, PASSWORD).pull(reference).references())
          .contains(reference);
    }
  }

  @Test
  void tokenAuthWorks() throws Exception {
    String token = signedToken();
    List<String> queries = new CopyOnWriteArrayList<>();
    String issuer =
        serve(
            exchange -> {
              queries.add(exchange.getRequestURI().getQuery());
              boolean known = LOGIN.equals(exchange.getRequestHeaders().getFirst("Authorization"));
              reply(
                  exchange, known ? 200 : 401, TestImage.json(Map.of("token", known ? token : "")));
            });
    String config =
        "auth: {token: {realm: 'http://%s/token', service: reg, issuer: me, rootcertbundle: %s}}"
            .formatted(issuer, shared.resolve("cert"));
    try (RealRegistry guarded = new RealRegistry(shared, config)) {
      String reference = guarded.address + "/team/app:v1";
      assertThat(loggedIn(guarded.address, PASSWORD).pull(reference).references())
          .contains(reference);
      assertThat(queries).containsExactly("scope=repository:team/app:pull&service=reg");
      refusal(Code.UNAUTHORIZED, () -> images().pull(reference));
    }
  }

  private static String signedToken() throws Exception {
    Base64.Encoder encoder = Base64.getUrlEncoder().withoutPadding();
    long now = Instant.now().getEpochSecond();
    Object access = Map.of("type", "repository", "name", "team/app", "actions", List.of("pull"));
    String signed =
        Stream.of(
                Map.of("typ", "JWT", "alg", "ES256", "x5c", List.of(pemBody("cert"))),
                Map.of("iss", "me", "aud", "reg", "exp", now + 3600, "access", List.of(access)))
            .map(part -> encoder.encodeToString(TestImage.json(part)))
            .collect(Collectors.joining("."));
    Signature signature = Signature.getInstance("SHA256withECDSAinP1363Format");
    signature.initSign(
        KeyFactory.getInstance("EC")
            .generatePrivate(new PKCS8EncodedKeySpec(Base64.getDecoder().decode(pemBody("key")))));
    signature.update(signed.getBytes(UTF_8));
    return signed + "." + encoder.encodeToString(signature.sign());
  }

  private static String pemBody(String name) throws IOException {
    return Files.readString(shared.resolve(name)).replaceAll("-----.*-----|\\s", "");
  }

  @Test
  void aLoginDoesNotFollowARedirectNorAnswerAChallengeFromThere() throws Exception {
    List<String> seen = new CopyOnWriteArrayList<>();
    AtomicBoolean challenging = new AtomicBoolean(true);
    String storage =
        serve(
            exchange -> {
              seen.add(String.valueOf(exchange.getRequestHeaders().getFirst("Authorization")));
              exchange.getResponseHeaders().add("WWW-Authenticate", "Basic realm=\"storage\"");
              reply(exchange, challenging.get() ? 401 : 200, content(exchange));
            });
    String front =
        serve(
            exchange -> {
              boolean known = LOGIN.equals(exchange.getRequestHeaders().getFirst("Authorization"));
              exchange.getResponseHeaders().add("WWW-Authenticate", "Basic realm=\"front\"");
              exchange
                  .getResponseHeaders()
                  .add("Location", "http://" + storage + exchange.getRequestURI());
              reply(exchange, known ? 307 : 401, new byte[0]);
            });
    refusal(Code.UNAUTHORIZED, () -> loggedIn(front, PASSWORD).pull(front + "/app:v1"));
    challenging.set(false);
    loggedIn(front, PASSWORD).pull(front + "/app:v1");
    assertThat(seen).hasSize(4).containsOnly("null");
  }

  @Test
  void aLayerThatBreaksOffIsResumedWhetherOrNotTheServerKnowsRanges() throws Exception {
    byte[] layer = IMAGE.layers.get(0);
    List<String> ranges = new CopyOnWriteArrayList<>();
    String flaky =
        serve(
            exchange -> {
              if (!Arrays.equals(content(exchange), layer)) {
                reply(exchange, 200, content(exchange));
                return;
              }
              String range = exchange.getRequestHeaders().getFirst("Range");
              ranges.add(String.valueOf(range));
              int from = range == null ? 0 : Integer.parseInt(range.replaceAll("\\D", ""));
              if (ranges.size() == 2) {
                reply(exchange, 503, new byte[0]);
              } else if (ranges.size() < 4) {
                breakOff(exchange, layer, 20 * ranges.size());
              } else {
                exchange
                    .getResponseHeaders()
                    .add("Content-Range", "bytes %d-%d/*".formatted(from, layer.length - 1));
                reply(exchange, 206, Arrays.copyOfRange(layer, from, layer.length));
              }
            });
    assertThat(rootOf(images().pull(flaky + "/app:v1")).resolve("usr/bin/python3")).exists();
    assertThat(ranges).containsExactly("null", "bytes=20-", "bytes=20-", "bytes=60-");
  }

  @Test
  void aLayerThatGetsNoFurtherIsGivenUp() throws Exception {
    String broken =
        serve(
            exchange -> {
              byte[] content = content(exchange);
              breakOff(
                  exchange,
                  content,
                  Arrays.equals(content, IMAGE.layers.get(0)) ? 20 : content.length);
            });
    assertThat(refusalOf(broken + "/app:v1")).contains("Layer 1 of 1");
  }

  private static void breakOff(HttpExchange exchange, byte[] body, int after) throws IOException {
    exchange.sendResponseHeaders(200, body.length);
    exchange.getResponseBody().write(body, 0, after);
    exchange.getResponseBody().flush();
    // Where bytes are missing this throws, and the server hangs up.
    exchange.getResponseBody().close();
  }

  @Test
  @Tag("gvisor")
  @ExtendWith(NeedsGvisor.class)
  void pullsGoThroughTheUpstreamProxyOrElseHttpsProxy() throws Exception {
    TestAuthority authority = new TestAuthority();
    Path trust = Files.write(folder.resolve("ca"), authority.certificate().getEncoded());
    try (WebCanary far = new WebCanary(authority.server("registry.test"));
        TestProxy proxy = new TestProxy(far.port());
        Site site = new Site()) {
      far.on("/v2", exchange -> reply(exchange, 200, content(exchange)));
      Gvisor backend = gvisor().trustRegistry(trust).stateFolder(site.folder).build();
      SandboxSpec spec = Site.SPEC.toBuilder().image("registry.test/app").build();
      try (Sandboxes wrong =
              Sandboxes.builder(backend).upstreamProxy(proxy.upstream("no")).build();
          Sandboxes right =
              Sandboxes.builder(backend).upstreamProxy(proxy.upstream("p@ss")).build()) {

        assertThat(refusal(Code.UNAUTHORIZED, () -> wrong.open(spec))).contains("407");
        // Its Python is a dummy.
        refusal(Code.START_FAILED, () -> right.open(spec));
      }
      assertThat(images().prune(Duration.ZERO)).hasSize(1);

      site.env.putAll(
          Map.of("NO_PROXY", "other.test", "HTTPS_PROXY", "http://ada:p%40ss@" + proxy.address()));
      assertThat(pullInChild(site, trust, "registry.test/app")).isEqualTo("pulled");
      proxy.needsLogin = false;
      site.env.put("HTTPS_PROXY", proxy.address());
      assertThat(pullInChild(site, trust, "registry.test/app")).isEqualTo("pulled");
      assertThat(proxy.asked).containsOnly("CONNECT registry.test:443 HTTP/1.1");
      assertThat(far.requests()).allMatch(each -> each.header("Proxy-Authorization") == null);
    }
  }

  @Test
  void dockersLoginIsUsedUnlessOneIsGivenAndNeverKeepsAPublicImageAway() throws Exception {
    List<String> logins = new CopyOnWriteArrayList<>();
    String issuer =
        serve(
            exchange -> {
              String form = new String(exchange.getRequestBody().readAllBytes(), UTF_8);
              String login =
                  form.isEmpty() ? exchange.getRequestHeaders().getFirst("Authorization") : form;
              logins.add(String.valueOf(login));
              boolean known = login == null || login.equals(LOGIN) || form.endsWith("=re%2Bfresh");
              reply(
                  exchange,
                  known ? 200 : 401,
                  TestImage.json(Map.of("access_token", login == null ? "public" : "private")));
            });
    String front =
        serve(
            exchange -> {
              String token = exchange.getRequestHeaders().getFirst("Authorization");
              boolean open =
                  token != null && exchange.getRequestURI().getPath().contains("/public/");
              exchange
                  .getResponseHeaders()
                  .add("WWW-Authenticate", "Bearer realm=\"http://" + issuer + "/\",service=reg");
              reply(
                  exchange, open || "Bearer private".equals(token) ? 200 : 401, content(exchange));
            });
    Path config = folder.resolve("config.json");
    Path trust = shared.resolve("cert");
    try (Site site = new Site()) {
      site.env.put("DOCKER_CONFIG", folder.toString());
      Files.write(config, auths(front, "auth", LOGIN.substring("Basic ".length())));
      assertThat(pullInChild(site, trust, front + "/app")).isEqualTo("pulled");
      assertThat(pullInChild(site, trust, front + "/app", "wrong")).contains("and the login for");
      Files.write(config, auths(front, "identitytoken", "re+fresh"));
      assertThat(pullInChild(site, trust, front + "/app")).isEqualTo("pulled");
      assertThat(logins).last().asString().contains("service=reg", "grant_type=refresh_token");
      Files.write(config, auths(front, "identitytoken", "lapsed"));
      assertThat(pullInChild(site, trust, front + "/public," + front + "/app"))
          .startsWith("pulled\n")
          .contains("Docker's login was refused");
      Files.write(config, TestImage.json(Map.of("credsStore", "gone")));
      assertThat(pullInChild(site, trust, front + "/public," + front + "/app"))
          .startsWith("pulled\n")
          .contains("docker-credential-gone\" is not on the PATH");
    }
  }

  private static byte[] auths(String registry, String key, String value) {
    return TestImage.json(Map.of("auths", Map.of(registry, Map.of(key, value))));
  }

  private String pullInChild(Site site, Path trust, String references, String... password)
      throws Exception {
    site.env.put("CORDON_IMAGES", cache().toString());
    try (ChildJvm child =
        new ChildJvm(
            site, false, "64m", Puller.class, trust, references, String.join("", password))) {
      return child.finish().replaceFirst("^Picked up.*\n", "");
    }
  }

  /** Pulls with the environment that it is given. */
  static final class Puller {
    public static void main(String[] args) {
      Gvisor.Builder gvisor = Gvisor.builder().trustRegistry(Path.of(args[0]));
      if (!args[2].isEmpty()) {
        gvisor.registryLogin(args[1].split("/")[0], "ada", Secret.of(args[2]));
      }
      for (String reference : args[1].split(",")) {
        try {
          gvisor.build().images().pull(reference);
          System.out.println("pulled");
        } catch (SandboxException e) {
          System.out.println(e.getMessage());
        }
      }
    }
  }

  @Test
  void aRealmThatIsNotHttpsGetsNoLogin() throws Exception {
    AtomicInteger asked = new AtomicInteger();
    String issuer = serve(exchange -> reply(exchange, 400 + asked.incrementAndGet(), new byte[0]));
    // This is the test's own server, spelled so that it does not count as loopback.
    String realm = "http://[::ffff:127.0.0.1]" + issuer.substring(issuer.indexOf(':'));
    String front =
        serve(
            exchange -> {
              exchange
                  .getResponseHeaders()
                  .add("WWW-Authenticate", "Bearer realm=\"" + realm + "\"");
              reply(exchange, 401, new byte[0]);
            });
    assertThat(
            refusal(Code.IMAGE_UNAVAILABLE, () -> loggedIn(front, PASSWORD).pull(front + "/app")))
        .contains("Only https is used");
    assertThat(asked).hasValue(0);
  }

  @Test
  void aStalledPullHoldsUpNoOtherAndEndsWhenItIsNotWanted() throws Exception {
    Semaphore stalled = new Semaphore(0);
    String slow = serve(stalling(stalled)) + "/app:v1";
    Gvisor backend = gvisor().build();
    FutureTask<String> pull =
        new FutureTask<>(() -> refusal(Code.INTERRUPTED, () -> backend.images().pull(slow)));
    Thread puller = new Thread(pull);
    puller.start();
    stalled.acquire();
    backend.images().pull(registry.address + "/team/app:v1");
    assertThat(backend.images().prune(Duration.ZERO)).hasSize(1);
    assertThat(tree(cache().resolve("v1/work"))).isNotEmpty();
    puller.interrupt();
    pull.get();
    assertCacheIsClean();

    refusal(Code.SESSION_ENDED, () -> store().open(slow, () -> stalled.availablePermits() > 0));
    assertCacheIsClean();
  }

  @Test
  void anotherJvmsImageAndPullAreLeftAloneUntilItDies() throws Exception {
    Semaphore stalled = new Semaphore(0);
    String slow = serve(stalling(stalled)) + "/app:v1";
    String held =
        TestImage.of(TestLayer.withDummyPython().file("held", "")).layout(folder.resolve("l"));
    try (Site site = new Site();
        ChildJvm child = new ChildJvm(site, false, "64m", Holder.class, cache(), held, slow)) {
      child.awaitLine("holding");
      stalled.acquire();
      assertThat(images().prune(Duration.ZERO)).isEmpty();
      assertThat(images().list()).hasSize(1);
      assertThat(tree(cache().resolve("v1/work"))).isNotEmpty();
    }
    assertThat(images().prune(Duration.ZERO)).hasSize(1);
    assertCacheIsClean();
  }

  /** Holds one image, and gets stuck pulling another. */
  static final class Holder {
    public static void main(String[] args) {
      ImageStore store =
          new ImageStore(
              new ImageSettings(
                  Path.of(args[0]),
                  Map.of(),
                  List.of(),
                  1 << 20,
                  100,
                  ImageSettings.DEFAULTS.listener()));
      try (Image held = store.open(args[1], () -> false)) {
        System.out.println("holding");
        store.pull(args[2]);
      }
    }
  }

  private HttpHandler stalling(Semaphore stalled) {
    return exchange -> {
      byte[] content = content(exchange);
      if (!Arrays.equals(content, IMAGE.layers.get(0))) {
        reply(exchange, 200, content);
        return;
      }
      exchange.sendResponseHeaders(200, content.length);
      exchange.getResponseBody().write(content, 0, 10);
      exchange.getResponseBody().flush();
      stalled.release();
    };
  }

  private static byte[] content(HttpExchange exchange) {
    String path = exchange.getRequestURI().getPath();
    return IMAGE.blobs().getOrDefault(path.substring(path.lastIndexOf('/') + 1), IMAGE.manifest());
  }

  private String serve(HttpHandler handler) throws IOException {
    HttpServer server = HttpServer.create(new InetSocketAddress("127.0.0.1", 0), 0);
    server.createContext("/", handler);
    server.start();
    servers.add(server);
    return "127.0.0.1:" + server.getAddress().getPort();
  }

  private static void reply(HttpExchange exchange, int status, byte[] body) throws IOException {
    try (exchange) {
      exchange.sendResponseHeaders(status, body.length == 0 ? -1 : body.length);
      exchange.getResponseBody().write(body);
    }
  }
}
