package dev.cordon.sandbox.core.internal.vault;

import dev.cordon.sandbox.SandboxException;
import dev.cordon.sandbox.SandboxException.Code;
import dev.cordon.sandbox.core.internal.store.StoreSettings;
import java.io.IOException;
import java.nio.file.NoSuchFileException;
import java.util.List;

/** One workspace's blobs. Its failures are unchecked, which tells them from a sandbox's. */
public final class PackFolder {
  private final StoreSettings store;
  private final String folder;
  private final String subject;
  private final Runnable onMissing;

  /**
   * Takes what messages call the workspace, and what throws if a blob is missing for a better
   * reason than damage.
   */
  public PackFolder(StoreSettings store, String folder, String subject, Runnable onMissing) {
    this.onMissing = onMissing;
    this.store = store;
    this.folder = folder;
    this.subject = subject;
  }

  void put(Pack pack, byte[] content) {
    try {
      store.blobs().put(folder, pack.name(), content, pack.size());
    } catch (IOException e) {
      throw store.unavailable("save " + subject, e);
    }
  }

  byte[] read(Pack pack, int offset, int length) {
    try {
      return store.blobs().read(folder, pack.name(), offset, length);
    } catch (NoSuchFileException e) {
      onMissing.run();
      throw damaged(pack, "is missing");
    } catch (IOException e) {
      throw store.unavailable("read " + subject, e);
    }
  }

  public List<String> names() {
    try {
      return store.blobs().names(folder);
    } catch (IOException e) {
      throw store.unavailable("list the content of " + subject, e);
    }
  }

  public void delete(List<String> names) {
    try {
      if (!names.isEmpty()) {
        store.blobs().delete(folder, names);
      }
    } catch (IOException e) {
      throw store.unavailable("delete content of " + subject, e);
    }
  }

  SandboxException damaged(Pack pack, String how) {
    return new SandboxException(
        Code.BAD_WORKSPACE,
        "Cannot read %s, which is damaged: its blob %s/%s %s. Put that back from a backup, or export what is left and delete the workspace."
            .formatted(subject, folder, pack, how));
  }

  SandboxException malformed(String why) {
    return new SandboxException(
        Code.BAD_WORKSPACE, "Cannot read %s: %s. Delete the workspace.".formatted(subject, why));
  }

  SandboxException tooLarge(String what) {
    return new SandboxException(
        Code.LIMIT_EXCEEDED,
        "Cannot save %s: %s. The version before is kept. Delete files from /workspace or the home folder, or move them to /tmp."
            .formatted(subject, what));
  }
}
