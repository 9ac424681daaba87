package dev.cordon.sandbox.gvisor.internal;

import dev.cordon.sandbox.core.UpstreamProxy;
import dev.cordon.sandbox.images.internal.ImageSettings;
import dev.cordon.sandbox.images.internal.ImageStore;
import java.nio.file.Path;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;

/** The backend's settings. Null stands for the default. */
public record Options(
    @Nullable Path runsc,
    @Nullable GvisorRelease download,
    @Nullable Path stateFolder,
    @Nullable String image,
    ImageStore images) {
  public static final Options DEFAULTS = new Options(null, null);

  Options(@Nullable Path runsc, @Nullable Path stateFolder) {
    this(runsc, null, stateFolder, null, new ImageStore(ImageSettings.DEFAULTS));
  }

  public Options withRunsc(Path program) {
    return new Options(program, null, stateFolder, image, images);
  }

  /** Returns these with the runsc that is to be downloaded, if any, in place. */
  public Options downloaded(@Nullable UpstreamProxy proxy, BooleanSupplier abandoned) {
    return download == null ? this : withRunsc(download.runsc(proxy, abandoned));
  }
}
