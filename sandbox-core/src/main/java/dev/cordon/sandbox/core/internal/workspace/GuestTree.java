package dev.cordon.sandbox.core.internal.workspace;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import dev.cordon.sandbox.SandboxException.Code;
import dev.cordon.sandbox.SandboxSession;
import dev.cordon.sandbox.SandboxSpec;
import dev.cordon.sandbox.core.internal.BulkInput;
import dev.cordon.sandbox.core.internal.PythonProgram;
import dev.cordon.sandbox.core.internal.Threads;
import dev.cordon.sandbox.core.internal.channel.ChannelStream;
import dev.cordon.sandbox.core.internal.channel.Kind;
import dev.cordon.sandbox.core.internal.channel.Message;
import dev.cordon.sandbox.core.internal.channel.ProtocolViolation;
import dev.cordon.sandbox.core.internal.guest.DiskGauge;
import dev.cordon.sandbox.core.internal.guest.FileWorker;
import dev.cordon.sandbox.core.internal.guest.Supervisor;
import dev.cordon.sandbox.core.internal.snapshot.SnapshotFile;
import dev.cordon.sandbox.core.internal.vault.Draft;
import dev.cordon.sandbox.core.internal.vault.Index;
import dev.cordon.sandbox.core.internal.vault.Item;
import java.io.BufferedOutputStream;
import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** A file worker that tracks a machine's workspace. workspace.py is the other side. */
public final class GuestTree implements SandboxTree {
  private static final int LARGEST_BATCH = 1000;
  private static final int PIECE = 256 << 10;
  private static final byte[] ZEROS = new byte[PIECE];
  // The guest says nothing while it hashes, so a larger file is sent to be compared here.
  private static final long LARGEST_HASHED = 1L << 30;
  private static final int MOST_LINKED = 100_000;

  private record Line(FileWorker worker, ChannelStream stream, OutputStream out) {}

  private final Supervisor supervisor;
  private final SandboxSpec spec;
  private final DiskGauge disk;
  private List<String> mounts = List.of();
  private @Nullable Line line;

  public GuestTree(Supervisor supervisor, SandboxSpec spec, DiskGauge disk) {
    this.supervisor = supervisor;
    this.spec = spec;
    this.disk = disk;
  }

  private static String text(byte[] bytes) {
    return new String(bytes, ISO_8859_1);
  }

  private static Message named(Kind kind, String path) {
    return Message.of(kind).with("name", path.getBytes(ISO_8859_1));
  }

  private static Message call(String step) {
    return Message.of(Kind.WORKSPACE).with("path", "/").with("step", step);
  }

  /** Starts a worker unless there is one. A new one has tracked nothing, so it describes all. */
  @Override
  public void start() throws IOException {
    if (line != null && line.worker.isAlive()) {
      return;
    }
    forget();
    Message start =
        call("start")
            .with("source", PythonProgram.resource(GuestTree.class, "python/guest/workspace.py"));
    if (!spec.mounts().isEmpty()) {
      // An image can give a folder two names, so only the guest knows where they are.
      mounts =
          supervisor.call(Message.of(Kind.MOUNTS)).all("target").stream()
              .map(target -> text(target).substring(1))
              .toList();
    }
    mounts.forEach(mount -> start.with("mount", mount.getBytes(ISO_8859_1)));
    try {
      ChannelStream stream = supervisor.channel().openForFiles();
      line =
          new Line(
              new FileWorker(stream), stream, new BufferedOutputStream(stream.output(), 120 << 10));
    } catch (InterruptedException e) {
      throw Threads.interruptedIo();
    }
    send(start);
    try {
      reply();
    } catch (EOFException e) {
      if (spec.snapshot().isPresent()
          && supervisor.lifecycle().state() == SandboxSession.State.OPENING) {
        throw SnapshotFile.refusal(
            spec.snapshot().get(),
            "it was saved by a release that had no lasting workspaces. Save it anew, or open it"
                + " with no workspace");
      }
      throw e;
    }
  }

  private Line line() {
    return Objects.requireNonNull(line);
  }

  private void send(Message message) throws IOException {
    line().out.write(message.encodeSized());
  }

  private Message reply() throws IOException {
    line().out.flush();
    return line().worker.reply();
  }

  @Override
  public void restore(Index saved) throws IOException {
    start();
    send(call("restore"));
    Map<Long, List<Object>> linked = new HashMap<>();
    byte[] piece = new byte[PIECE];
    try {
      saved.walk(
          (item, content) -> {
            if (mounts.stream().noneMatch(mount -> Item.isWithin(item.path(), mount))) {
              put(item, content, linked, piece);
            }
          });
      line().out.write(new byte[4]);
      reply();
    } catch (ProtocolViolation violation) {
      throw broken(violation);
    } catch (FileWorker.Refusal refusal) {
      if (refusal.code() != Code.LIMIT_EXCEEDED) {
        throw refusal;
      }
      if (disk.hostIsFull()) {
        throw new IOException(DiskGauge.HOST_IS_FULL, refusal);
      }
      throw LastingWorkspace.doesNotFit(spec);
    }
  }

  private void put(Item item, InputStream content, Map<Long, List<Object>> linked, byte[] piece)
      throws IOException {
    Item.Status status = item.status();
    if (item.type() == Item.Type.DIRECTORY) {
      send(named(Kind.FOLDER, item.path()).with("mode", status.mode()));
      return;
    }
    if (item.type() == Item.Type.LINK) {
      send(named(Kind.LINK, item.path()).with("to", item.detail().getBytes(ISO_8859_1)));
      return;
    }
    Message file = named(Kind.FILE, item.path());
    // Names are joined only if all else is the same, whatever the guest said of their inodes.
    List<Object> identity = List.of(status, item.detail());
    if (identity.equals(linked.get(status.inode()))) {
      send(file.with("same", 1).with("inode", status.inode()));
      return;
    }
    if (status.inode() != 0 && linked.size() < MOST_LINKED) {
      linked.put(status.inode(), identity);
      file.with("inode", status.inode());
    }
    send(
        file.with("mode", status.mode())
            .with("modified", status.modified())
            .with("size", item.size()));
    for (int count = content.readNBytes(piece, 0, PIECE);
        count > 0;
        count = content.readNBytes(piece, 0, PIECE)) {
      if (line().stream.input().available() > 0) {
        // Only a failure is told before the end.
        throw reply().unexpected();
      }
      boolean isHole = Arrays.equals(piece, 0, count, ZEROS, 0, count);
      send(
          isHole
              ? Message.of(Kind.DATA).with("size", count)
              : Message.of(Kind.DATA).with("data", Arrays.copyOf(piece, count)));
    }
  }

  @Override
  public void describe(Draft draft) throws IOException {
    try {
      start();
      survey(draft);
    } catch (ProtocolViolation violation) {
      throw broken(violation);
    }
  }

  private IOException broken(ProtocolViolation violation) {
    supervisor.channel().fail(violation);
    return new IOException("The sandbox sent " + violation.getMessage(), violation);
  }

  private void survey(Draft draft) throws IOException {
    Message ask = call("survey").with("begin", 1);
    for (boolean more = true; more; ask = call("survey")) {
      send(ask);
      List<Message> batch = new ArrayList<>();
      Message last = reply();
      for (; !last.is(Kind.OK); last = reply()) {
        if (batch.size() == LARGEST_BATCH) {
          throw new ProtocolViolation("more of a workspace's entries than a batch holds");
        }
        batch.add(last);
      }
      more = last.has("more") && !batch.isEmpty();
      take(batch, draft);
    }
  }

  private void take(List<Message> batch, Draft draft) throws IOException {
    Message fetch = call("fetch");
    for (Message entry : batch) {
      if (entry.is(Kind.FILE)) {
        Optional<Item> saved =
            draft.savedFile(text(entry.bytes("name"))).filter(it -> it.size() <= LARGEST_HASHED);
        fetch
            .with("name", entry.bytes("name"))
            .with("size", saved.map(Item::size).orElse(-1L))
            .with("hash", saved.map(Item::detail).orElse("").getBytes(ISO_8859_1));
      }
    }
    if (fetch.has("name")) {
      send(fetch);
    }
    for (Message entry : batch) {
      String path = text(entry.bytes("name"));
      Message found = entry.is(Kind.FILE) ? reply() : entry;
      switch (Kind.of(found)) {
        case SCOPE -> draft.replace(path);
        case FOLDER -> draft.folder(path, mode(found));
        case LINK -> draft.link(path, text(found.bytes("to")));
        case FILE -> takeFile(path, found, draft);
        case UNKNOWN -> {
          if (found.has("text")) {
            draft.leaveOut(path, found.text("text"));
          } else {
            draft.keep(path);
          }
        }
        default -> throw found.unexpected();
      }
    }
    if (fetch.has("name")) {
      reply();
    }
  }

  private static int mode(Message entry) {
    return (int) entry.number("mode", 0, 0777);
  }

  private void takeFile(String path, Message file, Draft draft) throws IOException {
    Item.Status status =
        new Item.Status(
            mode(file),
            file.number("modified", Long.MIN_VALUE, Long.MAX_VALUE),
            file.count("inode"));
    if (file.has("same")) {
      draft.sameFile(path, status);
      return;
    }
    draft.file(
        path,
        status,
        file.count("size"),
        new BulkInput() {
          @Override
          protected int fill(byte[] buffer, int offset, int length) throws IOException {
            return line().worker.readContent(buffer, offset, length);
          }
        });
  }

  @Override
  public void forget() {
    if (line != null) {
      line.worker.close();
      line = null;
    }
  }
}
