package dev.cordon.sandbox.gvisor.internal;

import java.nio.file.Path;
import org.jspecify.annotations.Nullable;

/** The backend's settings. Null stands for the default. */
public record Options(@Nullable Path runsc, @Nullable Path stateFolder) {
  public static final Options DEFAULTS = new Options(null, null);
}
