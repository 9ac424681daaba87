package dev.cordon.sandbox.core.internal.snapshot;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.cordon.sandbox.core.internal.Threads;
import java.nio.ByteBuffer;
import java.security.GeneralSecurityException;
import javax.crypto.Cipher;
import javax.crypto.Mac;
import javax.crypto.SecretKey;
import javax.crypto.spec.GCMParameterSpec;
import javax.crypto.spec.SecretKeySpec;

/**
 * Encrypts one file's chunks with AES-256-GCM. The key is derived from the caller's key and the
 * file's whole header, which has a random salt, so no two files share a key and no header can be
 * changed. A chunk's nonce is its number and whether it is the last, so chunks cannot be reordered
 * or cut off.
 */
final class Seal {
  static final int CHUNK = 64 * 1024;
  static final int TAG = 16;

  private static final int CALLS_TO_COMPILE = 20_000;

  static {
    Threads.POOL.execute(Seal::warmUp);
  }

  private final SecretKey key;
  private final Cipher cipher;
  private long count;

  Seal(SecretKey callers, String purpose, byte[] header) throws GeneralSecurityException {
    key = new SecretKeySpec(derive(callers, purpose, header), "AES");
    cipher = Cipher.getInstance("AES/GCM/NoPadding");
  }

  /**
   * The JVM uses the processor's AES only in code that has been called thousands of times. Until
   * then it is twenty times slower, and large chunks would take several snapshots to get there.
   */
  private static void warmUp() {
    try {
      Seal seal = new Seal(new SecretKeySpec(new byte[32], "AES"), "warm-up", new byte[0]);
      byte[] nothing = new byte[64];
      byte[] sealed = new byte[nothing.length + TAG];
      seal.next(Cipher.ENCRYPT_MODE, nothing, nothing.length, false, sealed);
      for (int call = 0; call < CALLS_TO_COMPILE; call++) {
        seal.count = 0;
        seal.next(Cipher.DECRYPT_MODE, sealed, sealed.length, false, nothing);
      }
    } catch (GeneralSecurityException e) {
      // Whoever needs the cipher will say so.
    }
  }

  static byte[] derive(SecretKey callers, String purpose, byte[] input)
      throws GeneralSecurityException {
    Mac mac = Mac.getInstance("HmacSHA256");
    mac.init(new SecretKeySpec(callers.getEncoded(), "HmacSHA256"));
    mac.update(("cordon snapshot " + purpose + "\0").getBytes(UTF_8));
    return mac.doFinal(input);
  }

  /** Encrypts or decrypts the next chunk, and returns the length of the result. */
  int next(int mode, byte[] from, int length, boolean last, byte[] to)
      throws GeneralSecurityException {
    byte[] nonce = ByteBuffer.allocate(12).putLong(count++).putInt(last ? 1 : 0).array();
    cipher.init(mode, key, new GCMParameterSpec(8 * TAG, nonce));
    return cipher.doFinal(from, 0, length, to);
  }
}
