package dev.cordon.sandbox.images.internal;

import dev.cordon.sandbox.internal.Text;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.util.HexFormat;

/** The names of content, such as {@code sha256:9f86...}. */
public final class Digest {
  private Digest() {}

  static boolean isValid(String digest) {
    return digest.matches("sha256:[0-9a-f]{64}|sha512:[0-9a-f]{128}");
  }

  static String checked(String digest) {
    if (!isValid(digest)) {
      throw new BadImage(Text.quote(digest) + " is not a SHA-256 or SHA-512 digest.");
    }
    return digest;
  }

  /** Starts a hash of the kind that a digest has. */
  public static MessageDigest start(String like) {
    try {
      return MessageDigest.getInstance(like.startsWith("sha512:") ? "SHA-512" : "SHA-256");
    } catch (NoSuchAlgorithmException e) {
      throw new IllegalStateException(e);
    }
  }

  static String sha256(byte[] content) {
    return HexFormat.of().formatHex(start("sha256:").digest(content));
  }

  static void verify(MessageDigest hash, String expected, String what) {
    if (!expected.endsWith(":" + HexFormat.of().formatHex(hash.digest()))) {
      throw new BadImage(
          what
              + " does not match its digest "
              + expected
              + ", so it is damaged or was tampered with. Build or push the image again.");
    }
  }

  static byte[] verified(byte[] content, String expected, String what) {
    MessageDigest hash = start(expected);
    hash.update(content);
    verify(hash, expected, what);
    return content;
  }
}
