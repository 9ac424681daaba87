package dev.cordon.sandbox.testkit;

import dev.cordon.sandbox.FileInfo;
import dev.cordon.sandbox.SandboxException;
import dev.cordon.sandbox.SandboxException.Code;
import dev.cordon.sandbox.core.internal.BulkInput;
import dev.cordon.sandbox.core.internal.BulkOutput;
import dev.cordon.sandbox.core.internal.guest.MemorySearch;
import dev.cordon.sandbox.core.internal.guest.WorkloadFiles;
import dev.cordon.sandbox.internal.GuestPath;
import dev.cordon.sandbox.internal.Text;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.util.List;
import java.util.Optional;
import java.util.function.BiConsumer;
import java.util.function.Consumer;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** The files API over a session's disk. */
final class MemoryFiles extends WorkloadFiles {

  private static final int LARGEST_IN_MEMORY = 64 << 20;
  // In place of a search's time limit, since the testkit's clock stands still.
  private static final long MOST_STEPS = 100_000_000;

  private final ScriptedWorkload sandbox;
  private final Disk disk;
  private final Runnable gate;

  MemoryFiles(ScriptedWorkload sandbox, Runnable gate) {
    super(sandbox::limits, () -> sandbox.session().heap());
    this.gate = gate;
    this.sandbox = sandbox;
    disk = sandbox.disk;
  }

  static <T> T attempt(String verb, String path, Function<String, T> query) {
    String absolute = GuestPath.absolute(path);
    try {
      return query.apply(absolute);
    } catch (Disk.Fault fault) {
      throw new SandboxException(
          fault.code,
          "Cannot " + verb + " " + Text.quote(absolute) + ": " + fault.getMessage() + ".");
    }
  }

  private <T> T query(String verb, String path, Function<String, T> query) {
    synchronized (sandbox.lock()) {
      gate.run();
      return attempt(verb, path, query);
    }
  }

  private void change(String verb, String path, Consumer<String> change) {
    query(
        verb,
        path,
        absolute -> {
          change.accept(absolute);
          return true;
        });
  }

  /** Makes a call for a stream, which has to fail as streams do. */
  private void stream(String verb, String path, Consumer<String> change) throws IOException {
    try {
      change(verb, path, change);
    } catch (SandboxException e) {
      throw new IOException(e.getMessage(), e);
    }
  }

  private static void requireOpen(boolean closed) {
    if (closed) {
      throw new Disk.Fault(Code.IO_FAILED, "The stream is closed");
    }
  }

  @Override
  public InputStream openRead(String path) {
    InputStream content = new ByteArrayInputStream(query("read", path, disk::read));
    return new BulkInput() {
      private boolean closed;

      @Override
      protected int fill(byte[] buffer, int offset, int length) throws IOException {
        stream("read", path, at -> requireOpen(closed));
        return content.read(buffer, offset, length);
      }

      @Override
      public void close() {
        closed = true;
      }
    };
  }

  @Override
  public OutputStream openWrite(String path) {
    query("write", path, disk::prepare);
    return new BulkOutput() {
      private final ByteArrayOutputStream draft = new ByteArrayOutputStream();
      private boolean failed;
      private boolean closed;

      @Override
      protected void put(byte[] bytes, int offset, int length) throws IOException {
        stream(
            "write",
            path,
            at -> {
              requireOpen(closed || failed);
              try {
                disk.reserve(length);
              } catch (Disk.Fault full) {
                failed = true;
                disk.free(draft.size());
                throw full;
              }
              draft.write(bytes, offset, length);
            });
      }

      @Override
      public void close() throws IOException {
        if (!closed) {
          closed = true;
          stream(
              "write",
              path,
              at -> {
                requireOpen(failed);
                disk.free(draft.size());
                disk.write(at, draft.toByteArray(), false);
              });
        }
      }
    };
  }

  @Override
  public byte[] read(String path) {
    return query(
        "read",
        path,
        at -> {
          byte[] content = disk.read(at);
          if (content.length > LARGEST_IN_MEMORY) {
            throw new Disk.Fault(
                Code.LIMIT_EXCEEDED, "It is over 64 MiB. Use openRead or download");
          }
          return content.clone();
        });
  }

  @Override
  public void write(String path, Content content, boolean executable) throws IOException {
    ByteArrayOutputStream whole = new ByteArrayOutputStream();
    content.writeTo(whole);
    change("write", path, at -> disk.write(at, whole.toByteArray(), executable));
  }

  @Override
  public FileInfo stat(String path) {
    return query("look at", path, disk::stat);
  }

  @Override
  public List<FileInfo> list(String folder) {
    return query("list", folder, disk::list);
  }

  @Override
  public void createFolder(String path) {
    change("create", path, disk::createFolder);
  }

  @Override
  public void move(String from, String to) {
    change("move", from, at -> disk.move(at, GuestPath.absolute(to)));
  }

  @Override
  protected void deleteTree(String path) {
    change("delete", path, disk::delete);
  }

  @Override
  public void createLink(String path, String target) {
    change("create", path, at -> disk.createLink(at, target));
  }

  @Override
  public String readLink(String path) {
    return query("read", path, disk::readLink);
  }

  @Override
  public long now() {
    return query("look at", ".", at -> disk.version());
  }

  @Override
  public List<FileInfo> changedSince(long moment) {
    return query("look through", ".", at -> disk.changedSince(moment));
  }

  @Override
  public void listEach(
      String top,
      List<String> folders,
      Consumer<FileInfo> entries,
      BiConsumer<String, SandboxException> refused) {
    for (String folder : folders) {
      unlessRefused(folder, this::list, refused).ifPresent(found -> found.forEach(entries));
    }
  }

  @Override
  public void readEach(
      String top, List<String> paths, Reader reader, BiConsumer<String, SandboxException> refused) {
    for (String path : paths) {
      Optional<InputStream> content = unlessRefused(path, this::openRead, refused);
      try {
        if (content.isPresent()) {
          reader.read(path, content.get());
        }
      } catch (IOException e) {
        throw new SandboxException(Code.IO_FAILED, "Cannot read " + Text.quote(path) + ".", e);
      }
    }
  }

  private <T> Optional<T> unlessRefused(
      String path, Function<String, T> call, BiConsumer<String, SandboxException> refused) {
    try {
      return Optional.of(call.apply(path));
    } catch (SandboxException e) {
      gate.run();
      refused.accept(path, e);
      return Optional.empty();
    }
  }

  @Override
  public Found search(String top, List<String> paths, Query query) {
    MemorySearch search = query("search", top, at -> newSearch(query));
    readEach(top, paths, (path, in) -> search.through(path, in.readAllBytes()), (path, e) -> {});
    return search.found();
  }

  private static MemorySearch newSearch(Query query) {
    try {
      return new MemorySearch(query, steps -> steps > MOST_STEPS);
    } catch (IllegalArgumentException e) {
      throw new Disk.Fault(Code.IO_FAILED, String.valueOf(e.getMessage()));
    }
  }

  @Override
  public String realPath(String path) {
    return query("follow", path, disk::realPath);
  }

  @Override
  public void setMode(String path, int mode, @Nullable String ownedLike) {
    change("change the mode of", path, at -> disk.setMode(at, mode));
  }
}
