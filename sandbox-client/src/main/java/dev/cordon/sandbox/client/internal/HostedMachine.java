package dev.cordon.sandbox.client.internal;

import dev.cordon.sandbox.Limit;
import dev.cordon.sandbox.Limits;
import dev.cordon.sandbox.TeardownReport.Check;
import dev.cordon.sandbox.core.spi.Machine;
import dev.cordon.sandbox.core.spi.Remains;
import java.io.InputStream;
import java.io.OutputStream;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.function.UnaryOperator;

/** One hosted sandbox, whose supervisor is running. */
final class HostedMachine implements Machine {
  private final String id;
  private final Link link;
  private final Enclosure enclosure;
  private final UnaryOperator<Limits> fit;
  private final String variables;
  private final TimeoutRenewer renewer;
  private final Deleter deleter;

  HostedMachine(
      String id,
      Link link,
      Enclosure enclosure,
      UnaryOperator<Limits> fit,
      String variables,
      TimeoutRenewer renewer,
      Deleter deleter) {
    this.id = id;
    this.link = link;
    this.enclosure = enclosure;
    this.fit = fit;
    this.variables = variables;
    this.renewer = renewer;
    this.deleter = deleter;
  }

  @Override
  public InputStream output() {
    return link.output();
  }

  @Override
  public OutputStream input() {
    return link.input();
  }

  @Override
  public Enclosure enclosure() {
    return enclosure;
  }

  @Override
  public Limits limits(Limits asked) {
    return fit.apply(asked);
  }

  @Override
  public List<String> hiddenVariables() {
    return List.of(variables);
  }

  @Override
  public void extend(Duration remaining) {
    try {
      HostedDriver.await(
          CompletableFuture.runAsync(() -> renewer.extend(remaining), Background.POOL));
    } catch (InterruptedException e) {
      throw HostedDriver.interrupted("extending a sandbox");
    }
  }

  @Override
  public Remains destroy() {
    Limit endedBy = renewer.hasRunOut() ? Limit.LIFETIME : null;
    renewer.stop();
    link.close();
    Map<Check, String> failures =
        deleter
            .destroy(id)
            .map(why -> Map.of(Check.PROCESSES_GONE, why, Check.STATE_REMOVED, why))
            .orElse(Map.of());
    return Remains.of(failures).withEndedBy(endedBy).withLastWords(link.lastWords());
  }
}
