package dev.cordon.sandbox.docker.internal;

import com.fasterxml.jackson.databind.JsonNode;
import dev.cordon.sandbox.SandboxException;
import dev.cordon.sandbox.SandboxException.Code;
import dev.cordon.sandbox.images.internal.DockerLogins;
import dev.cordon.sandbox.images.internal.Reference;
import dev.cordon.sandbox.internal.Text;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Base64;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.BooleanSupplier;
import java.util.stream.Stream;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Finds images in the engine, and has it pull those that it lacks. */
public final class Images {
  /**
   * An image by its id, with its variables, and the path of a Python that can run the supervisor.
   */
  record Image(String name, String id, List<String> env, Optional<String> python) {}

  private static final Logger LOG = LoggerFactory.getLogger(Images.class);
  private static final Duration FOR_A_PULL = Duration.ofHours(1);

  private static final long LARGEST_SHIM = 4096;

  private final EngineApi engine;
  private final Map<String, Optional<String>> pythonById = new ConcurrentHashMap<>();

  Images(EngineApi engine) {
    this.engine = engine;
  }

  public static Reference.Remote reference(String name) {
    if (Reference.parse(name) instanceof Reference.Remote remote) {
      return remote;
    }
    throw new SandboxException(
        Code.UNSUPPORTED,
        "An engine cannot run "
            + Text.quote(name)
            + " from a file. Use \"docker load\", and name the image by its tag.");
  }

  Image find(String name, BooleanSupplier abandoned) {
    Reference.Remote reference = reference(name);
    // Podman knows an image that was built there only by the name as it was given.
    JsonNode found = inspect(name).orElseGet(() -> pull(reference, abandoned));
    String built = found.path("Os").asText() + "/" + found.path("Architecture").asText();
    if (!built.equals("linux/" + engine.architecture())) {
      throw new SandboxException(
          Code.IMAGE_UNAVAILABLE,
          "The image %s is for %s, and the engine runs linux/%s. Use an image for that."
              .formatted(name, Text.quote(built), engine.architecture()));
    }
    String id = found.path("Id").asText();
    List<String> env = new ArrayList<>();
    found.path("Config").path("Env").forEach(entry -> env.add(entry.asText()));
    if (!pythonById.containsKey(id)) {
      pythonById.put(id, lookForPython(id, env));
    }
    return new Image(name, id, env, pythonById.getOrDefault(id, Optional.empty()));
  }

  private Optional<JsonNode> inspect(String name) {
    return EngineApi.ifFound(() -> engine.call("GET", "/images/" + name + "/json", null));
  }

  private JsonNode pull(Reference.Remote image, BooleanSupplier abandoned) {
    LOG.info("Pulling {} into the engine. That can take minutes, once.", image);
    String path =
        "/images/create?fromImage=%s&tag=%s"
            .formatted(
                EngineApi.escape(image.registry() + "/" + image.repository()),
                EngineApi.escape(image.version()));
    var request = engine.request("POST", path);
    DockerLogins.find(image.registry())
        .ifPresent(login -> request.putHeader("X-Registry-Auth", encode(login, image.registry())));
    try {
      return engine.within(
          FOR_A_PULL,
          abandoned,
          () -> {
            engine.follow(
                request,
                progress -> {
                  if (progress.hasNonNull("error")) {
                    throw new SandboxException(
                        Code.IMAGE_UNAVAILABLE,
                        "The engine said " + Text.quote(progress.path("error").asText()) + ".");
                  }
                });
            return engine.call("GET", "/images/" + image + "/json", null);
          });
    } catch (SandboxException e) {
      throw e.code() == Code.INTERRUPTED
          ? e
          : new SandboxException(
              Code.IMAGE_UNAVAILABLE,
              "Cannot pull "
                  + image
                  + ". "
                  + e.getMessage()
                  + " Check its name, and \"docker login\".");
    }
  }

  private static String encode(DockerLogins.Login login, String registry) {
    String secret = login.secret().reveal();
    return Base64.getUrlEncoder()
        .encodeToString(
            EngineApi.json(
                login.isIdentityToken()
                    ? Map.of("identitytoken", secret, "serveraddress", registry)
                    : Map.of(
                        "username",
                        login.username(),
                        "password",
                        secret,
                        "serveraddress",
                        registry)));
  }

  /** Looks through a container that is never started, so nothing of the image runs. */
  private Optional<String> lookForPython(String id, List<String> env) {
    String path =
        env.stream().filter(entry -> entry.startsWith("PATH=")).reduce("PATH=", (a, b) -> b);
    return Containers.unstarted(
        engine,
        id,
        List.of(),
        container ->
            Stream.of((path.substring("PATH=".length()) + ":/usr/local/bin:/usr/bin").split(":"))
                .filter(folder -> folder.startsWith("/"))
                .distinct()
                .limit(30)
                .flatMap(folder -> python(container, folder + "/python3").stream())
                .findFirst());
  }

  /**
   * Returns the program itself, so that no virtual environment applies, unless it is old or a shim.
   */
  private Optional<String> python(String container, String path) {
    return engine
        .stat(container, path)
        .map(
            stat ->
                stat.path("size").asLong() > LARGEST_SHIM ? path : stat.path("linkTarget").asText())
        .filter(program -> program.equals(path) || program.matches("/.*/python3\\.(9|[1-9][0-9])"));
  }
}
