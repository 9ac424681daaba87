package dev.cordon.sandbox.daytona.internal;

import dev.cordon.sandbox.Capabilities.Isolation;
import dev.cordon.sandbox.SandboxException;
import dev.cordon.sandbox.SandboxException.Code;
import dev.cordon.sandbox.client.internal.Account;
import dev.cordon.sandbox.client.internal.ControlApi;
import dev.cordon.sandbox.client.internal.Fault;
import dev.cordon.sandbox.client.internal.Fault.Effect;
import dev.cordon.sandbox.client.internal.HostedDriver;
import dev.cordon.sandbox.client.internal.Launch;
import dev.cordon.sandbox.client.internal.Link;
import dev.cordon.sandbox.client.internal.Options;
import dev.cordon.sandbox.client.internal.Urls;
import dev.cordon.sandbox.core.spi.Boot;
import dev.cordon.sandbox.core.spi.Machine;
import dev.cordon.sandbox.core.spi.Machine.Enclosure;
import java.util.Set;
import okhttp3.HttpUrl;
import org.jspecify.annotations.Nullable;

/** Starts sandboxes at an endpoint that speaks Daytona's API. */
public final class DaytonaDriver extends HostedDriver<DaytonaSandbox, DaytonaApi> {
  private static final Set<String> FAILED =
      Set.of("error", "build_failed", "stopped", "destroying", "destroyed");

  private final Options options;
  private final @Nullable HttpUrl toolbox;

  /** Takes the toolbox proxy's URL, or null for the one that the API names. */
  public DaytonaDriver(Options options, @Nullable HttpUrl toolbox) {
    super(DaytonaProvider.DAYTONA, options);
    this.options = options;
    this.toolbox = toolbox;
  }

  @Override
  protected DaytonaApi api(ControlApi.Deployment deployment, Account account, String session) {
    return new DaytonaApi(deployment, account, session, options.region());
  }

  @Override
  protected Machine start(
      DaytonaSandbox created, DaytonaApi api, Launch<DaytonaSandbox> launch, Boot boot) {
    // Daytona refuses to destroy a sandbox that is starting, so refusing it sooner gains nothing.
    DaytonaSandbox sandbox =
        created.state().equals("started")
            ? created
            : api.attempts().atMostOncePatiently(() -> started(created.id(), api, launch));
    check(sandbox, api.account());
    sandbox.fit(boot.limits());
    launch.requireWanted();
    HttpUrl url = proxy(sandbox).newBuilder().addPathSegment(sandbox.id()).build();
    Link link = new Toolbox(api, url).start(boot.pythonArguments(), boot::lost);
    Enclosure enclosure = sandbox.isVirtualMachine() ? Enclosure.MACHINE : Enclosure.CONTAINER;
    return launch.machine(sandbox.id(), link, enclosure, sandbox::fit);
  }

  private static DaytonaSandbox started(String id, DaytonaApi api, Launch<DaytonaSandbox> launch) {
    launch.requireWanted();
    DaytonaSandbox sandbox = api.describe(id);
    if (sandbox.state().equals("started")) {
      return sandbox;
    }
    String state = api.account().quote(sandbox.state());
    if (FAILED.contains(sandbox.state())) {
      throw new SandboxException(
          Code.START_FAILED,
          "The sandbox did not start. Its state is %s, and Daytona says %s. Check the snapshot."
              .formatted(state, api.account().quote(sandbox.errorReason())));
    }
    throw new Fault(
        Code.BACKEND_TIMEOUT,
        Effect.DEFERRED,
        "The sandbox's state is still " + state + ". Try again, or raise requestTimeout.");
  }

  private void check(DaytonaSandbox sandbox, Account account) {
    if (sandbox.isExposed()) {
      throw unsupported(
          "The endpoint left the sandbox's network or public ports on. Update the deployment.");
    }
    if (!sandbox.hasTtl() && !sandbox.isDeletedWhenIdle()) {
      throw unsupported(
          "The endpoint would keep the sandbox for good if this JVM died. Update the deployment.");
    }
    boolean mayBeAContainer = options.isolation() != Isolation.VIRTUAL_MACHINE;
    if (!sandbox.isVirtualMachine()
        && !(mayBeAContainer && sandbox.sandboxClass().equals("container"))) {
      throw unsupported(
          "The sandbox's class is %s. Use a snapshot of the class %slinux-vm."
              .formatted(
                  account.quote(sandbox.sandboxClass()), mayBeAContainer ? "container or " : ""));
    }
  }

  private HttpUrl proxy(DaytonaSandbox sandbox) {
    if (toolbox != null) {
      return toolbox;
    }
    HttpUrl named = HttpUrl.parse(sandbox.toolboxUrl());
    if (named == null || !Urls.mayFollow(options.api(), named)) {
      throw unsupported(
          "The endpoint named no toolbox proxy to which the API key can safely go. Give the"
              + " proxy's HTTPS URL to url(api, toolbox).");
    }
    return named;
  }

  private static SandboxException unsupported(String why) {
    return new SandboxException(Code.UNSUPPORTED, why);
  }
}
