package dev.cordon.sandbox.images.internal;

import dev.cordon.sandbox.SandboxException;
import dev.cordon.sandbox.internal.Text;

/** What is left of the caps on one image. Deleting a file in a later layer gives nothing back. */
final class ImageBudget {
  private final ImageSettings settings;
  private final Cancellation cancellation;
  private long bytes;
  private int entries;

  ImageBudget(ImageSettings settings, Cancellation cancellation) {
    this.settings = settings;
    this.cancellation = cancellation;
  }

  void spend(long more) {
    cancellation.check();
    if (more < 0 || more > settings.mostBytes() - bytes) {
      throw new BadImage(
          SandboxException.Code.LIMIT_EXCEEDED,
          "It takes more than "
              + Text.size(settings.mostBytes())
              + ". Use a smaller image, or raise maxImageSize.");
    }
    bytes += more;
  }

  void addEntry() {
    if (++entries > settings.mostEntries()) {
      throw new BadImage(
          SandboxException.Code.LIMIT_EXCEEDED,
          "It has more than "
              + settings.mostEntries()
              + " files and folders. Use a smaller image, or raise maxImageEntries.");
    }
  }

  long spent() {
    return bytes;
  }
}
