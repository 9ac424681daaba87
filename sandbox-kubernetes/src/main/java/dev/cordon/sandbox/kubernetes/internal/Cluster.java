package dev.cordon.sandbox.kubernetes.internal;

import dev.cordon.sandbox.SandboxException;
import dev.cordon.sandbox.SandboxException.Code;
import dev.cordon.sandbox.internal.Text;
import io.fabric8.kubernetes.api.model.NamedContext;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.PodList;
import io.fabric8.kubernetes.client.Config;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientBuilder;
import io.fabric8.kubernetes.client.dsl.NonNamespaceOperation;
import io.fabric8.kubernetes.client.dsl.PodResource;
import io.fabric8.kubernetes.client.jdkhttp.JdkHttpClientFactory;
import io.fabric8.kubernetes.client.utils.KubernetesSerialization;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;

/** The connection to one namespace of one cluster. */
public final class Cluster implements AutoCloseable {
  static final int REQUEST_MILLIS = 15_000;

  // Shared, since learning Kubernetes' types takes Jackson far longer than any request.
  private static final KubernetesSerialization JSON = new KubernetesSerialization();

  private final KubernetesClient client;
  private final String namespace;

  private Cluster(KubernetesClient client, String namespace) {
    this.client = client;
    this.namespace = namespace;
  }

  /** Reads the configuration. Nothing is sent yet. */
  public static Cluster connect(Options options) {
    try {
      Config config = configuration(options);
      config.setNamespace(options.namespace());
      config.setRequestTimeout(REQUEST_MILLIS);
      // Fabric8's ten retries would hide an outage for minutes.
      config.setRequestRetryBackoffLimit(2);
      // Java 17 fails every request in flight on a GOAWAY, which comes with each 401 too.
      config.setHttp2Disable(true);
      KubernetesClient client =
          new KubernetesClientBuilder()
              .withConfig(config)
              .withKubernetesSerialization(JSON)
              .withHttpClientFactory(new JdkHttpClientFactory())
              .build();
      return new Cluster(client, options.namespace());
    } catch (SandboxException e) {
      throw e;
    } catch (RuntimeException e) {
      // A parser's message would quote the file, which holds credentials.
      throw unavailable(
          "The kubeconfig, or a key or certificate that it names, cannot be used ("
              + Faults.root(e).getClass().getSimpleName()
              + "). Try it with \"kubectl get pods\".");
    }
  }

  private static Config configuration(Options options) {
    Path file = options.kubeconfig();
    String wanted = options.context();
    if (file != null && !Files.isReadable(file)) {
      throw unavailable("Cannot read the kubeconfig " + file + ". Check its path and rights.");
    }
    Config config =
        file == null ? Config.autoConfigure(wanted) : Config.fromKubeconfig(wanted, file.toFile());
    NamedContext context = config.getCurrentContext();
    // Fabric8 would fall back on the current context, which may be another cluster.
    if (wanted != null && (context == null || !wanted.equals(context.getName()))) {
      throw unavailable(
          "The kubeconfig has no context "
              + Text.quote(wanted)
              + ". See \"kubectl config get-contexts\".");
    }
    // With nothing to go by, Fabric8 guesses this name.
    if (context == null && config.getMasterUrl().startsWith("https://kubernetes.default.svc")) {
      throw unavailable(
          "No cluster is configured. Name a kubeconfig that has a current context, or run this JVM"
              + " in a pod with a service account.");
    }
    return config;
  }

  private static SandboxException unavailable(String message) {
    return new SandboxException(Code.BACKEND_UNAVAILABLE, message);
  }

  KubernetesClient client() {
    return client;
  }

  String namespace() {
    return namespace;
  }

  String host() {
    return client.getMasterUrl().getHost();
  }

  NonNamespaceOperation<Pod, PodList, PodResource> pods() {
    return client.pods().inNamespace(namespace);
  }

  /** Takes a path without its first slash, since the server's address may have a path too. */
  URI address(String path) {
    return URI.create(client.getMasterUrl().toString().replaceFirst("/*$", "/") + path);
  }

  @Override
  public void close() {
    client.close();
  }
}
