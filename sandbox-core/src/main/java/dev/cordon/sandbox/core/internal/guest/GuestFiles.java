package dev.cordon.sandbox.core.internal.guest;

import static dev.cordon.sandbox.internal.GuestPath.absolute;

import dev.cordon.sandbox.FileInfo;
import dev.cordon.sandbox.SandboxException;
import dev.cordon.sandbox.SandboxException.Code;
import dev.cordon.sandbox.core.internal.BulkOutput;
import dev.cordon.sandbox.core.internal.HeapBudget;
import dev.cordon.sandbox.core.internal.Threads;
import dev.cordon.sandbox.core.internal.channel.Kind;
import dev.cordon.sandbox.core.internal.channel.Message;
import dev.cordon.sandbox.core.internal.channel.ProtocolViolation;
import dev.cordon.sandbox.internal.RawText;
import dev.cordon.sandbox.internal.Text;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.OptionalLong;
import java.util.concurrent.ArrayBlockingQueue;
import java.util.concurrent.BlockingQueue;
import java.util.function.BiConsumer;
import java.util.function.Consumer;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** A sandbox's files. Each call borrows a worker, so that calls run side by side. */
public final class GuestFiles extends WorkloadFiles {
  /** The heap that one call may spend on entries, whose number and names the workload chooses. */
  static final int HEAVIEST_LISTING = 24 << 20;

  private static final int LARGEST_IN_MEMORY = 64 << 20;
  // Whatever others have taken of the heap budget, small files and folders can be read.
  private static final int FREE = 256 << 10;

  private static final Pattern NOT_A_NAME = Pattern.compile("(?s)\\.{0,2}|.*[/\\x00].*");

  private final Supervisor supervisor;
  private final Commands.Surroundings session;
  private final BlockingQueue<FileWorker> idle = new ArrayBlockingQueue<>(2);
  private final ChangedFiles changed;
  private volatile boolean isCurrent;

  public GuestFiles(Supervisor supervisor, Commands.Surroundings session) {
    super(session::limits, session::heap);
    this.supervisor = supervisor;
    this.session = session;
    changed = new ChangedFiles(supervisor, this::keep);
  }

  static Message request(Kind kind, String path) {
    return Message.of(kind).with("path", RawText.encode(absolute(path)));
  }

  private FileCall begin(String verb, String path) {
    return begin(verb, path, null, this::keep);
  }

  private FileCall begin(
      String verb, String path, @Nullable FileWorker preferred, Consumer<FileWorker> giveBack) {
    String subject = verb + " " + Text.quote(absolute(path));
    supervisor.lifecycle().useAwake();
    FileWorker worker = preferred != null ? preferred : idle.poll();
    if (worker == null || !worker.isAlive()) {
      try {
        worker = new FileWorker(supervisor.channel().openForFiles());
      } catch (InterruptedException e) {
        throw Threads.interrupted("trying to " + subject);
      }
    }
    return new FileCall(supervisor, worker, giveBack, subject, session);
  }

  private void keep(FileWorker worker) {
    if (!worker.isAlive() || !idle.offer(worker)) {
      worker.close();
    }
  }

  private void perform(String verb, String path, Message request) {
    begin(verb, path).complete(worker -> worker.call(request));
  }

  @Override
  public InputStream openRead(String path) {
    return begin("read", path).reading(request(Kind.READ, path));
  }

  @Override
  InputStream openExactly(String path) {
    return begin("read", path).reading(request(Kind.READ, path).with("exact", 1));
  }

  @Override
  public OutputStream openWrite(String path) {
    return begin("write", path).writing(request(Kind.WRITE, path));
  }

  @Override
  public byte[] read(String path) {
    try (FileCall call = begin("read", path);
        HeapBudget.Account heap = session.heap().open()) {
      InputStream in = call.reading(request(Kind.READ, path));
      // The size that the guest states only saves reading. What it sends is counted too.
      long stated = call.statedSize();
      requireRoom(call, heap, stated, 2);
      ByteArrayOutputStream content = new ByteArrayOutputStream((int) stated);
      byte[] buffer = new byte[(int) Math.min(stated + 4096, 128 << 10)];
      for (int count = in.read(buffer); count >= 0; count = in.read(buffer)) {
        long size = (long) content.size() + count;
        requireRoom(call, heap, size, size > stated ? 3 : 2);
        content.write(buffer, 0, count);
      }
      return content.toByteArray();
    } catch (IOException e) {
      throw unwrap(e, "read " + Text.quote(path));
    }
  }

  private static void requireRoom(FileCall call, HeapBudget.Account heap, long size, int copies) {
    if (size > LARGEST_IN_MEMORY) {
      throw call.failure(Code.LIMIT_EXCEEDED, "It is over 64 MiB. Use openRead or download");
    }
    if (!heap.tryHold(size * copies - FREE)) {
      throw call.failure(
          Code.LIMIT_EXCEEDED, "The heap budget has no room for it. Use openRead or download");
    }
  }

  @Override
  public void write(String path, Content content, boolean executable) throws IOException {
    Message request = request(Kind.WRITE, path);
    try (FileCall call = begin("write", path)) {
      OutputStream out = call.writing(executable ? request.with("executable", 1) : request);
      // With no close of its own, which the content might call on its way out with an exception.
      content.writeTo(
          new BulkOutput() {
            @Override
            protected void put(byte[] buffer, int offset, int length) throws IOException {
              out.write(buffer, offset, length);
            }
          });
      out.close();
    }
  }

  @Override
  public FileInfo stat(String path) {
    return begin("look at", path)
        .complete(
            worker -> FileWorker.describe(absolute(path), worker.call(request(Kind.STAT, path))));
  }

  @Override
  public List<FileInfo> list(String folder) {
    try (HeapBudget.Account heap = session.heap().open()) {
      return list(folder, heap, 0);
    }
  }

  @Override
  List<FileInfo> list(String folder, HeapBudget.Account heap, long held) {
    String prefix = absolute(folder).equals("/") ? "/" : absolute(folder) + "/";
    FileCall call = begin("list", folder);
    return call.complete(
        worker -> {
          List<FileInfo> entries = new ArrayList<>();
          long weight = 0;
          Message entry = worker.call(request(Kind.LIST, folder));
          for (; entry.is(Kind.ENTRY); entry = worker.reply()) {
            FileInfo info =
                FileWorker.describe(prefix + plainName(RawText.decode(entry.bytes("name"))), entry);
            weight += weight(info);
            if (weight > HEAVIEST_LISTING) {
              throw call.failure(Code.LIMIT_EXCEEDED, "It has too many entries. Archive it first");
            }
            if (!heap.tryHold(held + weight - FREE)) {
              throw call.failure(
                  Code.LIMIT_EXCEEDED,
                  "The heap budget has no room for its entries. Archive it first");
            }
            entries.add(info);
          }
          entries.sort(Comparator.comparing(FileInfo::path));
          return List.copyOf(entries);
        });
  }

  @Override
  public long now() {
    // Only gVisor has snapshots, and its clock is this machine's.
    return clock().orElseGet(() -> ChronoUnit.NANOS.between(Instant.EPOCH, Instant.now()));
  }

  /** Is empty in a snapshot of an older release, whose workers lack some calls. */
  private OptionalLong clock() {
    return begin("look at", "/")
        .complete(
            worker -> {
              Message reply = worker.call(request(Kind.STAT, "/").with("clock", 1));
              isCurrent = reply.has("time");
              return isCurrent ? OptionalLong.of(reply.count("time")) : OptionalLong.empty();
            });
  }

  private FileCall beginRecent(String verb, String path) {
    if (!isCurrent && clock().isEmpty()) {
      throw new SandboxException(
          Code.UNSUPPORTED,
          "Cannot %s %s: the sandbox comes from an older release's snapshot. Use a command."
              .formatted(verb, Text.quote(absolute(path))));
    }
    return begin(verb, path);
  }

  @Override
  public List<FileInfo> changedSince(long nanos) {
    return changed.since(nanos, worker -> begin("look through", ".", worker, changed::keep));
  }

  @Override
  public void listEach(
      String top,
      List<String> folders,
      Consumer<FileInfo> entries,
      BiConsumer<String, SandboxException> refused) {
    begin("list", top)
        .complete(worker -> new Batch(worker, session, refused).list(folders, entries));
  }

  @Override
  public void readEach(
      String top, List<String> paths, Reader reader, BiConsumer<String, SandboxException> refused) {
    begin("read", top).complete(worker -> new Batch(worker, session, refused).read(paths, reader));
  }

  @Override
  void createEach(String top, List<Small> entries) throws IOException {
    if (isCurrent || clock().isPresent()) {
      begin("write", top)
          .complete(worker -> new Batch(worker, session, this::refuse).create(entries));
    } else {
      super.createEach(top, entries);
    }
  }

  @Override
  void readSmall(String top, List<String> paths, BiConsumer<String, byte[]> contents) {
    begin("read", top)
        .complete(worker -> new Batch(worker, session, this::refuse).readSmall(paths, contents));
  }

  private void refuse(String path, SandboxException refusal) {
    throw refusal;
  }

  @Override
  public Found search(String top, List<String> paths, Query query) {
    return beginRecent("search", top).complete(worker -> Search.run(worker, paths, query));
  }

  @Override
  public String readLink(String path) {
    return target(Kind.READLINK, path);
  }

  @Override
  public String realPath(String path) {
    return target(Kind.RESOLVE, path);
  }

  private String target(Kind kind, String path) {
    return beginRecent("follow", path)
        .complete(worker -> RawText.decode(worker.call(request(kind, path)).bytes("to")));
  }

  @Override
  public void setMode(String path, int mode, @Nullable String ownedLike) {
    Message request = request(Kind.CHMOD, path).with("mode", mode);
    if (ownedLike != null) {
      request.with("owner", RawText.encode(absolute(ownedLike)));
    }
    beginRecent("change the mode of", path).complete(worker -> worker.call(request));
  }

  static long weight(FileInfo entry) {
    return 128 + 2L * entry.path().length();
  }

  static String plainName(String name) {
    if (name.length() > 255 || NOT_A_NAME.matcher(name).matches()) {
      throw new ProtocolViolation("a folder entry named " + Text.quote(name));
    }
    return name;
  }

  @Override
  public void createFolder(String path) {
    perform("create", path, request(Kind.MKDIR, path));
  }

  @Override
  public void createLink(String path, String target) {
    perform("create", path, request(Kind.LINK, path).with("to", RawText.encode(target)));
  }

  @Override
  public void move(String from, String to) {
    perform("move", from, request(Kind.MOVE, from).with("to", RawText.encode(absolute(to))));
  }

  @Override
  protected void deleteTree(String path) {
    perform("delete", path, request(Kind.DELETE, path));
  }
}
