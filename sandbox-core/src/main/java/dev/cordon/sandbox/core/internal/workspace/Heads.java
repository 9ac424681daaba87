package dev.cordon.sandbox.core.internal.workspace;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.cordon.sandbox.WorkspaceId;
import dev.cordon.sandbox.core.internal.store.Replica;
import dev.cordon.sandbox.core.internal.store.StoreSettings;
import dev.cordon.sandbox.core.internal.vault.PackFolder;
import java.io.IOException;
import java.time.Instant;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Reads and writes the records of workspaces. */
final class Heads {
  static final String FOLDER = "workspaces";

  final Replica replica;
  final StoreSettings store;
  final Keyring keys;

  Heads(Replica replica) {
    this.replica = replica;
    store = replica.store();
    keys = new Keyring(store.keys());
  }

  static String subject(WorkspaceId id) {
    return "the workspace " + id;
  }

  static String key(WorkspaceId id) {
    return FOLDER + "/" + Head.nameOf(id);
  }

  PackFolder packs(WorkspaceId id, Runnable onMissing) {
    return new PackFolder(store, Head.nameOf(id), subject(id), onMissing);
  }

  Instant now() throws IOException {
    return store.records().now();
  }

  Optional<Head> read(WorkspaceId id) throws IOException {
    return store.records().read(key(id)).map(entry -> Head.decode(entry, subject(id)));
  }

  /** Returns false if the record has changed since this head was read. */
  boolean write(Head head) throws IOException {
    return store.records().write(key(head.id), head.revision, head.encode());
  }

  boolean isHeld(Head head) throws IOException {
    return head.holder != null && replica.isAlive(head.holder.replica());
  }

  boolean isPinned(Head head) throws IOException {
    return head.pinnedUntil.isAfter(Instant.EPOCH) && head.pinnedUntil.isAfter(now());
  }

  /** Asks a holder to look at its record, and to let go if it still has it. */
  void ask(Head.@Nullable Holder holder) throws IOException {
    if (holder != null) {
      replica.send(holder.replica(), Holds.TOPIC, holder.token().getBytes(UTF_8));
    }
  }
}
