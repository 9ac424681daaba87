package dev.cordon.sandbox;

import java.nio.file.Path;
import java.util.List;

/**
 * The workspaces in a provider's store, whichever JVM saved them.
 *
 * <pre>{@code
 * sandboxes.workspaces().delete(WorkspaceId.of("chat-17").withTenant("acme"));
 * }</pre>
 */
public interface Workspaces {
  /** Lists them by tenant, user and name. Those that have expired are deleted on the way. */
  List<WorkspaceInfo> list();

  /**
   * Copies the last saved version into a new or empty folder, as {@code workspace} and {@code
   * home/sandbox}. A session that has the workspace carries on.
   *
   * @return the count of what was written, and what was left out: links, names that this machine
   *     cannot hold, and damaged files
   */
  SyncReport export(WorkspaceId id, Path folder);

  /**
   * Removes a workspace and all its data. A session that has it is ended, and saves nothing.
   *
   * @return whether there was one
   */
  boolean delete(WorkspaceId id);

  /**
   * Puts every workspace that was saved under an earlier key under the store's present one.
   *
   * @return how many there were
   * @throws SandboxException with {@code BAD_WORKSPACE}, after doing the others, if one fits none
   *     of the store's keys
   */
  int rotateKey();
}
