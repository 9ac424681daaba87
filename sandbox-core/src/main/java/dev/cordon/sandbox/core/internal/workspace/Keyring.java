package dev.cordon.sandbox.core.internal.workspace;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.cordon.sandbox.SandboxException;
import dev.cordon.sandbox.SandboxException.Code;
import dev.cordon.sandbox.WorkspaceId;
import dev.cordon.sandbox.core.internal.vault.Gcm;
import dev.cordon.sandbox.core.internal.vault.Pack;
import dev.cordon.sandbox.internal.Require;
import java.nio.ByteBuffer;
import java.security.GeneralSecurityException;
import java.util.Arrays;
import java.util.List;
import javax.crypto.Mac;
import javax.crypto.SecretKey;
import javax.crypto.spec.SecretKeySpec;
import org.jspecify.annotations.Nullable;

/**
 * The caller's keys. They seal only the key to each workspace's manifest, so rotating one rewrites
 * no content. A seal is the key's fingerprint, a nonce and the ciphertext, and is bound to the
 * workspace's id.
 */
final class Keyring {
  private static final int FINGERPRINT = 8;
  private static final int HEADER = FINGERPRINT + Gcm.NONCE;

  private final List<SecretKey> keys;

  Keyring(List<SecretKey> keys) {
    this.keys = keys;
  }

  private static byte[] derive(SecretKey key, String purpose) {
    try {
      Mac mac = Mac.getInstance("HmacSHA256");
      mac.init(new SecretKeySpec(key.getEncoded(), "HmacSHA256"));
      return mac.doFinal(("cordon workspace 1 " + purpose).getBytes(UTF_8));
    } catch (GeneralSecurityException e) {
      throw new IllegalStateException(e);
    }
  }

  private static Gcm cipher(SecretKey key, WorkspaceId id) {
    return new Gcm(derive(key, "root " + Head.nameOf(id)));
  }

  private static boolean made(SecretKey key, byte[] sealed) {
    return sealed.length > HEADER
        && Arrays.equals(derive(key, "fingerprint"), 0, FINGERPRINT, sealed, 0, FINGERPRINT);
  }

  SecretKey present() {
    Require.that(
        !keys.isEmpty(), "A workspace's content needs the store's key. Give the store one.");
    return keys.get(0);
  }

  boolean isUnderPresentKey(Head head) {
    return head.sealedRoot == null || made(present(), head.sealedRoot);
  }

  byte[] seal(Pack root, WorkspaceId id) {
    byte[] nonce = Gcm.random(Gcm.NONCE);
    byte[] plain = root.encode();
    byte[] sealed = cipher(present(), id).encrypt(nonce, new byte[0], plain, plain.length);
    return ByteBuffer.allocate(HEADER + sealed.length)
        .put(derive(present(), "fingerprint"), 0, FINGERPRINT)
        .put(nonce)
        .put(sealed)
        .array();
  }

  /** Returns the pack of the current manifest, or null if nothing has been saved. */
  @Nullable Pack unseal(Head head) {
    present();
    byte[] sealed = head.sealedRoot;
    if (sealed == null) {
      return null;
    }
    SecretKey key =
        keys.stream()
            .filter(each -> made(each, sealed))
            .findFirst()
            .orElseThrow(
                () ->
                    refusal(
                        head,
                        "it was saved under another key. Give the store that key, as its own or as"
                            + " an earlier one"));
    byte[] nonce = Arrays.copyOfRange(sealed, FINGERPRINT, HEADER);
    return cipher(key, head.id)
        .decrypt(nonce, new byte[0], sealed, HEADER, sealed.length - HEADER)
        .map(Pack::decode)
        .orElseThrow(
            () -> refusal(head, "its record has been changed. Put that back from a backup"));
  }

  private static SandboxException refusal(Head head, String why) {
    return new SandboxException(
        Code.BAD_WORKSPACE, "Cannot read the workspace " + head.id + ": " + why + ".");
  }
}
