package dev.cordon.sandbox.core.internal.guest;

import static dev.cordon.sandbox.core.internal.guest.WorkloadFiles.SMALL;
import static dev.cordon.sandbox.internal.GuestPath.absolute;

import dev.cordon.sandbox.FileInfo;
import dev.cordon.sandbox.SandboxException;
import dev.cordon.sandbox.core.internal.BulkInput;
import dev.cordon.sandbox.core.internal.channel.Kind;
import dev.cordon.sandbox.core.internal.channel.Message;
import dev.cordon.sandbox.core.internal.channel.ProtocolViolation;
import dev.cordon.sandbox.core.internal.guest.WorkloadFiles.Small;
import dev.cordon.sandbox.internal.FileTree;
import dev.cordon.sandbox.internal.RawText;
import dev.cordon.sandbox.internal.Text;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.util.Arrays;
import java.util.List;
import java.util.function.BiConsumer;
import java.util.function.Consumer;
import java.util.function.IntFunction;

/** The same call on many paths, sent ahead of the replies. */
record Batch(
    FileWorker worker,
    Commands.Surroundings session,
    BiConsumer<String, SandboxException> refused) {
  // Well within a stream's window, so that sending never waits for a worker that is replying.
  private static final int AHEAD = 128 << 10;

  private interface Reply {
    void take(String path, Message first) throws IOException;
  }

  Batch list(List<String> folders, Consumer<FileInfo> entries) throws IOException {
    return each(
        Kind.LIST,
        "list",
        folders,
        (folder, first) -> {
          String prefix = absolute(folder).equals("/") ? "/" : absolute(folder) + "/";
          for (Message entry = first; entry.is(Kind.ENTRY); entry = worker.reply()) {
            String name = GuestFiles.plainName(RawText.decode(entry.bytes("name")));
            entries.accept(FileWorker.describe(prefix + name, entry));
          }
        });
  }

  Batch read(List<String> paths, FileTree.Reader reader) throws IOException {
    return each(
        Kind.READ,
        "read",
        paths,
        (path, first) -> {
          InputStream content =
              new BulkInput() {
                private boolean atEnd;

                @Override
                protected int fill(byte[] buffer, int offset, int length) throws IOException {
                  int count = atEnd ? -1 : worker.readContent(buffer, offset, length);
                  atEnd = count < 0;
                  return count;
                }
              };
          reader.read(path, content);
          if (content.read() >= 0) {
            content.transferTo(OutputStream.nullOutputStream());
          }
        });
  }

  /** Passes on each file's content, up to one byte more than a small one has. */
  Batch readSmall(List<String> paths, BiConsumer<String, byte[]> contents) throws IOException {
    byte[] buffer = new byte[SMALL + 2];
    return each(
        paths,
        at ->
            GuestFiles.request(Kind.READ, paths.get(at))
                .with("exact", 1)
                .with("listed", 1)
                .with("most", SMALL + 1),
        "read",
        (path, first) -> {
          int size = 0;
          for (int count = 0; count >= 0; ) {
            size += count;
            if (size == buffer.length) {
              throw new ProtocolViolation("more of a file than was asked for");
            }
            count = worker.readContent(buffer, size, buffer.length - size);
          }
          contents.accept(path, Arrays.copyOf(buffer, size));
        });
  }

  Batch create(List<Small> entries) throws IOException {
    return each(
        entries.stream().map(Small::path).toList(),
        at -> request(entries.get(at)),
        "write",
        (path, first) -> {});
  }

  private static Message request(Small entry) {
    byte[] content = entry.content();
    if (content == null) {
      return GuestFiles.request(Kind.MKDIR, entry.path());
    }
    Message put = GuestFiles.request(Kind.PUT, entry.path()).with("data", content);
    return entry.executable() ? put.with("executable", 1) : put;
  }

  private Batch each(Kind kind, String verb, List<String> paths, Reply reply) throws IOException {
    return each(paths, at -> GuestFiles.request(kind, paths.get(at)), verb, reply);
  }

  private Batch each(List<String> paths, IntFunction<Message> request, String verb, Reply reply)
      throws IOException {
    int sent = 0;
    for (int answered = 0; answered < paths.size(); answered++) {
      if (sent == answered) {
        ByteArrayOutputStream calls = new ByteArrayOutputStream();
        while (sent < paths.size() && calls.size() < AHEAD) {
          calls.writeBytes(request.apply(sent++).encodeSized());
        }
        worker.send(calls.toByteArray());
      }
      String path = paths.get(answered);
      try {
        reply.take(path, worker.reply());
      } catch (FileWorker.Refusal refusal) {
        refused.accept(path, FileCall.explain(refusal, verb + " " + Text.quote(path), session));
      }
    }
    return this;
  }
}
