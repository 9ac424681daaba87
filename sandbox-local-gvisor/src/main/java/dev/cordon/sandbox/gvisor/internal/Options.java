package dev.cordon.sandbox.gvisor.internal;

import java.nio.file.Path;
import org.jspecify.annotations.Nullable;

/** The backend's settings. Without {@code cgroups}, the watchdog is used even where they exist. */
public record Options(@Nullable Path runsc, @Nullable Path stateFolder, boolean cgroups) {
  public static final Options DEFAULTS = new Options(null, null, true);
}
