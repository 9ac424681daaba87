package dev.cordon.sandbox.images.internal;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.JsonNode;
import dev.cordon.sandbox.SandboxException;
import dev.cordon.sandbox.Secret;
import dev.cordon.sandbox.core.internal.Threads;
import dev.cordon.sandbox.internal.Text;
import java.io.File;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Base64;
import java.util.Iterator;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.FutureTask;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The logins that Docker's client has stored, on any system. Neither the file nor what a helper
 * prints is ever quoted, since either may hold a password.
 */
public final class DockerLogins {
  /** An identity token is an OAuth refresh token, which only a token service takes. */
  public record Login(String username, Secret secret, boolean isIdentityToken) {}

  private static final Logger LOG = LoggerFactory.getLogger(DockerLogins.class);
  private static final String HUB_KEY = "https://index.docker.io/v1/";
  private static final String TOKEN_USER = "<token>";
  private static final String NOT_FOUND = "credentials not found in native keychain";
  private static final int LONGEST_ANSWER = 64 << 10;

  private final UnaryOperator<@Nullable String> env;
  private final Duration deadline;
  private final Cancellation cancellation;

  DockerLogins(UnaryOperator<@Nullable String> env, Duration deadline, Cancellation cancellation) {
    this.env = env;
    this.deadline = deadline;
    this.cancellation = cancellation;
  }

  /** The deadline leaves a person time to unlock a keychain. */
  DockerLogins(Cancellation cancellation) {
    this(System::getenv, Duration.ofSeconds(30), cancellation);
  }

  /**
   * Returns the login for a registry, named in its normal form. A broken file or helper is logged
   * and gives none, so that public images can still be pulled.
   */
  public static Optional<Login> find(String registry) {
    try {
      return new DockerLogins(new Cancellation(() -> false)).lookUp(registry);
    } catch (IOException e) {
      LOG.warn("Docker's login for {} cannot be used: {}.", registry, e.getMessage());
      return Optional.empty();
    }
  }

  /** Takes the registry's own helper, or else the general one, or else what the file holds. */
  Optional<Login> lookUp(String registry) throws IOException {
    String named = variable("DOCKER_CONFIG");
    Path file =
        (named.isEmpty() ? Path.of(System.getProperty("user.home", ""), ".docker") : Path.of(named))
            .resolve("config.json");
    // The JDK calls a missing home "?", which would let the working directory name a helper.
    if (!Files.exists(file) || (named.isEmpty() && !file.isAbsolute())) {
      return Optional.empty();
    }
    JsonNode config;
    try {
      config = Json.parse(Json.take(Files.newInputStream(file)), "It");
    } catch (IOException | BadImage e) {
      throw new IOException(file + " cannot be read as JSON");
    }
    JsonNode own = entry(config.path("credHelpers"), registry);
    String helper = (own.isTextual() ? own : config.path("credsStore")).asText("");
    try {
      return helper.isEmpty()
          ? stored(entry(config.path("auths"), registry))
          : ask("docker-credential-" + helper, key(registry));
    } catch (IllegalArgumentException | BadImage e) {
      throw new IOException(
          (helper.isEmpty() ? "The entry in " + file : "The helper's answer") + " is malformed");
    }
  }

  private static String key(String registry) {
    return registry.equals(Reference.HUB) ? HUB_KEY : registry;
  }

  /** Older clients wrote a whole URL for a key. */
  private static JsonNode entry(JsonNode byKey, String registry) {
    for (Iterator<String> keys = byKey.fieldNames();
        !byKey.has(key(registry)) && keys.hasNext(); ) {
      String key = keys.next();
      if (Reference.normalHost(key.replaceAll("^https?://|/.*", "")).equals(registry)) {
        return byKey.path(key);
      }
    }
    return byKey.path(key(registry));
  }

  private static Optional<Login> stored(JsonNode entry) throws IOException {
    String token = entry.path("identitytoken").asText("");
    String auth = entry.path("auth").asText("");
    if (!token.isEmpty()) {
      return login(TOKEN_USER, token);
    } else if (auth.isEmpty()) {
      return login(entry.path("username").asText(""), entry.path("password").asText(""));
    }
    String[] pair = new String(Base64.getDecoder().decode(auth.strip()), UTF_8).split(":", 2);
    if (pair.length < 2) {
      throw new IllegalArgumentException();
    }
    return login(pair[0], pair[1]);
  }

  private static Optional<Login> login(String username, String secret) throws IOException {
    // Google's registries take a whole key file for a password, and a Secret has no line breaks.
    String line = secret.startsWith("{") ? secret.replaceAll("[\r\n\t]", "") : secret;
    try {
      return secret.isBlank()
          ? Optional.empty()
          : Optional.of(new Login(username, Secret.of(line), username.equals(TOKEN_USER)));
    } catch (SandboxException e) {
      throw new IOException("The password is too long, or holds a control character");
    }
  }

  private Optional<Login> ask(String helper, String key) throws IOException {
    Process process =
        new ProcessBuilder(program(helper).toString(), "get")
            .redirectError(ProcessBuilder.Redirect.DISCARD)
            .start();
    try {
      FutureTask<byte[]> answer = new FutureTask<>(() -> converse(process, key));
      Threads.POOL.execute(answer);
      long start = System.nanoTime();
      while (!Threads.settle(answer, Duration.ofMillis(Cancellation.POLL_MILLIS))) {
        cancellation.check();
        if (System.nanoTime() - start > deadline.toNanos()) {
          throw new IOException(helper + " gave no answer in " + Text.duration(deadline));
        }
      }
      if (process.exitValue() == 0) {
        JsonNode reply = Json.parse(answer.get(), "It");
        return login(reply.path("Username").asText(""), reply.path("Secret").asText(""));
      } else if (new String(answer.get(), UTF_8).strip().equals(NOT_FOUND)) {
        return Optional.empty();
      }
      throw new IOException(helper + " failed with exit code " + process.exitValue());
    } catch (ExecutionException | IllegalThreadStateException e) {
      throw new IOException(helper + " gave an answer that is too long or cannot be read");
    } catch (InterruptedException e) {
      throw Threads.interrupted("asking for a login");
    } finally {
      process.descendants().forEach(ProcessHandle::destroyForcibly);
      process.toHandle().destroyForcibly();
    }
  }

  private static byte[] converse(Process helper, String key)
      throws IOException, InterruptedException {
    try (OutputStream in = helper.getOutputStream()) {
      in.write(key.getBytes(UTF_8));
    } catch (IOException e) {
      // It may have answered without reading.
    }
    try (InputStream out = helper.getInputStream()) {
      byte[] answer = out.readNBytes(LONGEST_ANSWER);
      if (out.read() >= 0) {
        throw new IOException("Too long");
      }
      helper.waitFor();
      return answer;
    }
  }

  /** A relative entry of the PATH would let the working directory choose the program. */
  private Path program(String name) throws IOException {
    List<String> endings = CacheFolder.HAS_MODES ? List.of("") : List.of(".exe", ".cmd", ".bat");
    return Stream.of(variable("PATH").split(File.pathSeparator, -1))
        .flatMap(folder -> endings.stream().map(ending -> new File(folder, name + ending)))
        .filter(file -> name.matches("[\\w.-]+") && file.isAbsolute())
        .filter(file -> file.isFile() && file.canExecute())
        .findFirst()
        .orElseThrow(() -> new IOException(Text.quote(name) + " is not on the PATH"))
        .toPath();
  }

  private String variable(String name) {
    return Objects.requireNonNullElse(env.apply(name), "");
  }
}
