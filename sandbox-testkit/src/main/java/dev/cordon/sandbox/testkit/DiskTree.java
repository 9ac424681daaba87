package dev.cordon.sandbox.testkit;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;

import dev.cordon.sandbox.FileInfo;
import dev.cordon.sandbox.Mount;
import dev.cordon.sandbox.SandboxException;
import dev.cordon.sandbox.core.internal.vault.Draft;
import dev.cordon.sandbox.core.internal.vault.Index;
import dev.cordon.sandbox.core.internal.vault.Item;
import dev.cordon.sandbox.core.internal.workspace.LastingWorkspace;
import dev.cordon.sandbox.core.internal.workspace.SandboxTree;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;

/** The part of a fake's disk that a lasting workspace keeps. Each save reads all of it. */
final class DiskTree implements SandboxTree {
  private final ScriptedWorkload sandbox;
  private final Disk disk;
  private final List<String> mounts;

  DiskTree(ScriptedWorkload sandbox) {
    this.sandbox = sandbox;
    disk = sandbox.disk;
    mounts = sandbox.session().spec().mounts().stream().map(Mount::target).toList();
  }

  private static String raw(String text) {
    return new String(text.getBytes(UTF_8), ISO_8859_1);
  }

  private boolean isMounted(String path) {
    return mounts.stream().anyMatch(mount -> Item.isWithin(path, mount));
  }

  @Override
  public void restore(Index saved) throws IOException {
    synchronized (sandbox.lock()) {
      try {
        for (String top : Item.TOPS) {
          disk.list("/" + top).forEach(entry -> disk.delete(entry.path()));
        }
        saved.walk(this::put);
      } catch (Disk.Fault fault) {
        if (fault.code == SandboxException.Code.LIMIT_EXCEEDED) {
          throw LastingWorkspace.doesNotFit(sandbox.session().spec());
        }
        throw new IOException(fault.getMessage(), fault);
      }
    }
  }

  private void put(Item item, InputStream content) throws IOException {
    String path = Item.shown(item.path());
    if (!isMounted(path)) {
      switch (item.type()) {
        case DIRECTORY -> disk.createFolder(path);
        case LINK -> disk.createLink(path, Item.shown(item.detail()).substring(1));
        case FILE -> {
          disk.write(path, content.readAllBytes(), false);
          disk.setStatus(
              path, item.status().mode(), Instant.EPOCH.plusNanos(item.status().modified()));
        }
      }
    }
  }

  @Override
  public void describe(Draft draft) throws IOException {
    synchronized (sandbox.lock()) {
      for (String top : Item.TOPS) {
        draft.replace(top);
        describe(disk.stat("/" + top), draft);
      }
    }
  }

  private void describe(FileInfo entry, Draft draft) throws IOException {
    String path = raw(entry.path().substring(1));
    if (isMounted(entry.path())) {
      draft.keep(path);
    } else if (entry.type() == FileInfo.Type.LINK) {
      draft.link(path, raw(disk.readLink(entry.path())));
    } else if (entry.type() == FileInfo.Type.FILE) {
      long modified = Instant.EPOCH.until(entry.modified(), ChronoUnit.NANOS);
      draft.file(
          path,
          new Item.Status(entry.mode() & 0777, modified, 0),
          entry.size(),
          new ByteArrayInputStream(disk.read(entry.path())));
    } else {
      draft.folder(path, entry.mode() & 0777);
      List<FileInfo> children = new ArrayList<>(disk.list(entry.path()));
      children.sort(Comparator.comparing(child -> raw(child.path())));
      for (FileInfo child : children) {
        describe(child, draft);
      }
    }
  }
}
