package dev.cordon.sandbox.core.internal.workspace;

import dev.cordon.sandbox.SandboxException;
import dev.cordon.sandbox.SandboxException.Code;
import dev.cordon.sandbox.WorkspaceId;
import dev.cordon.sandbox.core.internal.store.Records;
import dev.cordon.sandbox.internal.Text;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.time.Instant;
import java.util.Base64;
import java.util.HexFormat;
import java.util.zip.CRC32;
import java.util.zip.CheckedInputStream;
import java.util.zip.CheckedOutputStream;
import org.jspecify.annotations.Nullable;

/**
 * A workspace's one record: who holds it, and the sealed key to its current version. Every change
 * is a compare-and-set of a head that was just read, which is what fences a stale holder.
 */
final class Head {
  /** A session's claim, which is good for as long as its replica's lease runs. */
  record Holder(String replica, String token) {}

  private static final int FORMAT = 1;

  final WorkspaceId id;
  @Nullable String revision;
  @Nullable Holder holder;
  byte @Nullable [] sealedRoot;
  long version;
  long size;
  Instant savedAt;
  Instant usedAt;
  Duration ttl = Duration.ZERO;

  /** Until when an export may be reading an older version. */
  Instant pinnedUntil = Instant.EPOCH;

  /** Whether the last session saved all that it had. */
  boolean complete = true;

  /** Whether the content is gone, and this stays only to say why. */
  boolean expired;

  Head(WorkspaceId id, Instant now) {
    this.id = id;
    savedAt = now;
    usedAt = now;
  }

  /** Names hold no control character, and none is empty. So no two ids have the same text. */
  static String nameOf(WorkspaceId id) {
    String text = String.join("\n", id.tenant().orElse(""), id.user().orElse(""), id.name());
    return Text.sha256(HexFormat.of().formatHex(chars(text)));
  }

  /** Unlike a charset, this keeps apart strings that have a stray surrogate. */
  private static byte[] chars(String text) {
    ByteBuffer bytes = ByteBuffer.allocate(2 * text.length());
    bytes.asCharBuffer().put(text);
    return bytes.array();
  }

  Instant expiresAt() {
    return usedAt.plus(ttl);
  }

  byte[] encode() throws IOException {
    ByteArrayOutputStream bytes = new ByteArrayOutputStream();
    CheckedOutputStream checked = new CheckedOutputStream(bytes, new CRC32());
    DataOutputStream out = new DataOutputStream(checked);
    out.writeInt(FORMAT);
    out.writeUTF(id.name());
    out.writeUTF(id.tenant().orElse(""));
    out.writeUTF(id.user().orElse(""));
    out.writeUTF(holder == null ? "" : holder.replica);
    out.writeUTF(holder == null ? "" : holder.token);
    out.writeUTF(sealedRoot == null ? "" : Base64.getEncoder().encodeToString(sealedRoot));
    out.writeLong(version);
    out.writeLong(size);
    out.writeLong(savedAt.toEpochMilli());
    out.writeLong(usedAt.toEpochMilli());
    out.writeLong(ttl.toMillis());
    out.writeLong(pinnedUntil.toEpochMilli());
    out.writeBoolean(complete);
    out.writeBoolean(expired);
    out.writeInt((int) checked.getChecksum().getValue());
    return bytes.toByteArray();
  }

  /** Throws {@code BAD_WORKSPACE} for a record that is damaged, misplaced or of a later format. */
  static Head decode(Records.Entry entry, String subject) {
    CheckedInputStream checked =
        new CheckedInputStream(new ByteArrayInputStream(entry.value()), new CRC32());
    String fault = "is damaged. Put it back from a backup, or delete the workspace";
    try (DataInputStream in = new DataInputStream(checked)) {
      int format = in.readInt();
      if (format == FORMAT) {
        Head head = read(in);
        head.revision = entry.revision();
        if ((int) checked.getChecksum().getValue() == in.readInt()
            && entry.key().endsWith("/" + nameOf(head.id))) {
          return head;
        }
      } else if (format > FORMAT && format < 256) {
        fault = "has format " + format + ", of a later release. Upgrade Cordon";
      }
    } catch (IOException | SandboxException | IllegalArgumentException e) {
      // Reported below.
    }
    throw new SandboxException(
        Code.BAD_WORKSPACE,
        "Cannot read %s: its record %s %s.".formatted(subject, entry.key(), fault));
  }

  private static Head read(DataInputStream in) throws IOException {
    WorkspaceId id = WorkspaceId.of(in.readUTF());
    String tenant = in.readUTF();
    String user = in.readUTF();
    id = tenant.isEmpty() ? id : id.withTenant(tenant);
    Head head = new Head(user.isEmpty() ? id : id.withUser(user), Instant.EPOCH);
    Holder holder = new Holder(in.readUTF(), in.readUTF());
    head.holder = holder.token.isEmpty() ? null : holder;
    String root = in.readUTF();
    head.sealedRoot = root.isEmpty() ? null : Base64.getDecoder().decode(root);
    head.version = in.readLong();
    head.size = in.readLong();
    head.savedAt = Instant.ofEpochMilli(in.readLong());
    head.usedAt = Instant.ofEpochMilli(in.readLong());
    head.ttl = Duration.ofMillis(in.readLong());
    head.pinnedUntil = Instant.ofEpochMilli(in.readLong());
    head.complete = in.readBoolean();
    head.expired = in.readBoolean();
    return head;
  }
}
