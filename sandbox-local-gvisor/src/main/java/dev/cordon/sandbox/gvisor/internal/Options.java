package dev.cordon.sandbox.gvisor.internal;

import dev.cordon.sandbox.gvisor.internal.image.ImageSettings;
import dev.cordon.sandbox.gvisor.internal.image.ImageStore;
import java.nio.file.Path;
import org.jspecify.annotations.Nullable;

/** The backend's settings. Null stands for the default. */
public record Options(
    @Nullable Path runsc, @Nullable Path stateFolder, @Nullable String image, ImageStore images) {
  public static final Options DEFAULTS = new Options(null, null);

  Options(@Nullable Path runsc, @Nullable Path stateFolder) {
    this(runsc, stateFolder, null, new ImageStore(ImageSettings.DEFAULTS));
  }
}
