package dev.cordon.sandbox.core.internal.vault;

import java.nio.ByteBuffer;
import java.security.GeneralSecurityException;
import java.security.SecureRandom;
import java.util.Optional;
import javax.crypto.Cipher;
import javax.crypto.SecretKey;
import javax.crypto.spec.GCMParameterSpec;
import javax.crypto.spec.SecretKeySpec;

/** AES-256-GCM under one key. It serves one thread. */
public final class Gcm {
  public static final int NONCE = 12;
  static final int TAG = 16;

  private static final SecureRandom RANDOM = new SecureRandom();

  private final SecretKey key;
  private final Cipher cipher;

  public Gcm(byte[] key) {
    this.key = new SecretKeySpec(key, "AES");
    try {
      cipher = Cipher.getInstance("AES/GCM/NoPadding");
    } catch (GeneralSecurityException e) {
      throw new IllegalStateException(e);
    }
  }

  public static byte[] random(int length) {
    byte[] bytes = new byte[length];
    RANDOM.nextBytes(bytes);
    return bytes;
  }

  static byte[] nonce(int offset) {
    return ByteBuffer.allocate(NONCE).putInt(offset).array();
  }

  public byte[] encrypt(byte[] nonce, byte[] context, byte[] data, int length) {
    try {
      return run(Cipher.ENCRYPT_MODE, nonce, context, data, 0, length);
    } catch (GeneralSecurityException e) {
      throw new IllegalStateException(e);
    }
  }

  /** Returns nothing unless the data is authentic. */
  public Optional<byte[]> decrypt(
      byte[] nonce, byte[] context, byte[] data, int offset, int length) {
    try {
      return length < TAG || offset + length > data.length
          ? Optional.empty()
          : Optional.of(run(Cipher.DECRYPT_MODE, nonce, context, data, offset, length));
    } catch (GeneralSecurityException e) {
      return Optional.empty();
    }
  }

  private byte[] run(int mode, byte[] nonce, byte[] context, byte[] data, int offset, int length)
      throws GeneralSecurityException {
    cipher.init(mode, key, new GCMParameterSpec(8 * TAG, nonce));
    cipher.updateAAD(context);
    return cipher.doFinal(data, offset, length);
  }
}
