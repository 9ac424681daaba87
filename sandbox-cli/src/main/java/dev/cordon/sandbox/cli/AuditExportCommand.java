package dev.cordon.sandbox.cli;

import dev.cordon.sandbox.core.internal.fleet.Journal;
import dev.cordon.sandbox.core.internal.store.StoreSettings;
import java.io.IOException;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;

@Command(
    name = "export",
    description = "Prints a store's record of what operators asked for, as an audit log.")
final class AuditExportCommand implements Runnable {
  @Mixin private StoreOption store = new StoreOption();

  @Override
  public void run() {
    StoreSettings settings = store.existing(false).settings();
    try {
      Journal.lines(settings.records()).forEach(System.out::println);
    } catch (IOException e) {
      throw settings.unavailable("read the events", e);
    }
  }
}
