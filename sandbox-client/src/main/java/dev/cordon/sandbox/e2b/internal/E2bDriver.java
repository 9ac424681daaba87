package dev.cordon.sandbox.e2b.internal;

import dev.cordon.sandbox.SandboxException;
import dev.cordon.sandbox.SandboxException.Code;
import dev.cordon.sandbox.client.internal.Account;
import dev.cordon.sandbox.client.internal.ControlApi;
import dev.cordon.sandbox.client.internal.HostedDriver;
import dev.cordon.sandbox.client.internal.Launch;
import dev.cordon.sandbox.client.internal.Link;
import dev.cordon.sandbox.client.internal.Options;
import dev.cordon.sandbox.client.internal.Size;
import dev.cordon.sandbox.core.spi.Boot;
import dev.cordon.sandbox.core.spi.Machine;
import java.util.concurrent.atomic.AtomicBoolean;

/** Starts sandboxes at an endpoint that speaks E2B's API. */
public final class E2bDriver extends HostedDriver<E2bSandbox, E2bApi> {
  private final Addresses addresses;
  private final AtomicBoolean onlyV1 = new AtomicBoolean();

  public E2bDriver(Options options, Addresses addresses) {
    super(E2bProvider.E2B, options);
    this.addresses = addresses;
  }

  @Override
  protected E2bApi api(ControlApi.Deployment deployment, Account account, String session) {
    return new E2bApi(deployment, account, session, onlyV1);
  }

  @Override
  protected Machine start(E2bSandbox created, E2bApi api, Launch<E2bSandbox> launch, Boot boot) {
    String id = created.id();
    Account account = api.account();
    if (!account.admit(created.accessToken())) {
      throw unsafe("gave the sandbox no access token, so anyone could run commands in it");
    }
    launch.requireWanted();
    E2bSandbox described = api.describe(id);
    if (described.isExposed()) {
      throw unsafe("left the sandbox's internet access or public ports on");
    }
    Size size = described.size();
    size.fit(boot.limits());
    launch.requireWanted();
    Envd envd =
        new Envd(
            api.transport(),
            account,
            addresses.envd(id, created.domain()),
            id,
            created.accessToken());
    Link link = new ProcessLink(envd, envd.start(boot.pythonArguments()), account, boot::lost);
    return launch.machine(id, link, Machine.Enclosure.MACHINE, size::fit);
  }

  private static SandboxException unsafe(String what) {
    return new SandboxException(
        Code.UNSUPPORTED,
        "The endpoint " + what + ". Update the deployment, and rebuild the template.");
  }
}
