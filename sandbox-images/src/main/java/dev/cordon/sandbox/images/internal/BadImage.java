package dev.cordon.sandbox.images.internal;

import dev.cordon.sandbox.SandboxException;
import dev.cordon.sandbox.internal.Text;

/** Why an image cannot be had, in whole sentences. Whoever knows the image's name adds it. */
final class BadImage extends RuntimeException {
  private static final long serialVersionUID = 1L;

  private final SandboxException.Code code;

  BadImage(String message) {
    this(SandboxException.Code.IMAGE_UNAVAILABLE, message);
  }

  BadImage(SandboxException.Code code, String message) {
    super(message);
    this.code = code;
  }

  SandboxException about(Reference image) {
    return new SandboxException(
        code, "Cannot use the image " + Text.quote(image.toString()) + ". " + getMessage());
  }
}
