package dev.cordon.sandbox.kubernetes.internal;

import static java.lang.Boolean.FALSE;
import static java.lang.Boolean.TRUE;

import dev.cordon.sandbox.SandboxException;
import io.fabric8.kubernetes.api.model.Capabilities;
import io.fabric8.kubernetes.api.model.Container;
import io.fabric8.kubernetes.api.model.EnvVar;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.PodSpec;
import io.fabric8.kubernetes.api.model.Quantity;
import io.fabric8.kubernetes.api.model.SecurityContext;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;

/**
 * Compares the pod that the cluster admitted with the one asked for, since webhooks rewrite pods.
 * They may move it, label it and mirror its image, but not weaken it or put anything into it.
 */
final class Admission {
  private final List<String> changed = new ArrayList<>();

  private Admission() {}

  static void verify(Pod asked, Pod admitted) {
    Admission admission = new Admission();
    admission.expect(
        "labels",
        admitted
            .getMetadata()
            .getLabels()
            .entrySet()
            .containsAll(asked.getMetadata().getLabels().entrySet()));
    admission.compare(asked.getSpec(), admitted.getSpec());
    if (!admission.changed.isEmpty()) {
      throw new SandboxException(
          SandboxException.Code.BACKEND_UNAVAILABLE,
          "The cluster changed the pod's "
              + String.join(", ", admission.changed)
              + ", so Cordon will not use it. Exempt the namespace from the webhook or policy that"
              + " does this.");
    }
  }

  private void compare(PodSpec asked, PodSpec got) {
    String runtime = asked.getRuntimeClassName();
    expect("runtimeClassName", runtime == null || runtime.equals(got.getRuntimeClassName()));
    expect("hostNetwork", !TRUE.equals(got.getHostNetwork()));
    expect("hostPID", !TRUE.equals(got.getHostPID()));
    expect("hostIPC", !TRUE.equals(got.getHostIPC()));
    expect("shareProcessNamespace", !TRUE.equals(got.getShareProcessNamespace()));
    expect("automountServiceAccountToken", FALSE.equals(got.getAutomountServiceAccountToken()));
    expect("enableServiceLinks", FALSE.equals(got.getEnableServiceLinks()));
    expect("restartPolicy", asked.getRestartPolicy().equals(got.getRestartPolicy()));
    expect(
        "activeDeadlineSeconds",
        asked.getActiveDeadlineSeconds().equals(got.getActiveDeadlineSeconds()));
    expect("volumes", got.getVolumes().isEmpty());
    expect("initContainers", got.getInitContainers().isEmpty());
    expect("containers", got.getContainers().size() == 1);
    compare(asked.getContainers().get(0), got.getContainers().get(0));
  }

  private void compare(Container asked, Container got) {
    expect("command", asked.getCommand().equals(got.getCommand()));
    // Providers add plain values, such as the API server's name. A reference may be to a secret.
    expect(
        "env",
        got.getEnvFrom().isEmpty()
            && got.getEnv().stream().map(EnvVar::getValueFrom).allMatch(Objects::isNull));
    Map<String, Quantity> limits =
        got.getResources() == null ? Map.of() : got.getResources().getLimits();
    asked
        .getResources()
        .getLimits()
        .forEach((name, limit) -> expect(name + " limit", limit.equals(limits.get(name))));
    SecurityContext rights =
        Objects.requireNonNullElseGet(got.getSecurityContext(), SecurityContext::new);
    expect("privileged", !TRUE.equals(rights.getPrivileged()));
    expect("procMount", !"Unmasked".equals(rights.getProcMount()));
    expect("readOnlyRootFilesystem", TRUE.equals(rights.getReadOnlyRootFilesystem()));
    expect(
        "seccompProfile",
        rights.getSeccompProfile() != null
            && !"Unconfined".equals(rights.getSeccompProfile().getType()));
    Capabilities capabilities = rights.getCapabilities();
    expect(
        "capabilities",
        capabilities != null
            && capabilities.getDrop().contains("ALL")
            && asked
                .getSecurityContext()
                .getCapabilities()
                .getAdd()
                .containsAll(capabilities.getAdd()));
  }

  private void expect(String field, boolean kept) {
    if (!kept) {
      changed.add(field);
    }
  }
}
