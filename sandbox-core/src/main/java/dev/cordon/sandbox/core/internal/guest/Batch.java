package dev.cordon.sandbox.core.internal.guest;

import static dev.cordon.sandbox.internal.GuestPath.absolute;

import dev.cordon.sandbox.FileInfo;
import dev.cordon.sandbox.SandboxException;
import dev.cordon.sandbox.core.internal.BulkInput;
import dev.cordon.sandbox.core.internal.channel.Kind;
import dev.cordon.sandbox.core.internal.channel.Message;
import dev.cordon.sandbox.internal.FileTree;
import dev.cordon.sandbox.internal.RawText;
import dev.cordon.sandbox.internal.Text;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.util.List;
import java.util.function.BiConsumer;
import java.util.function.Consumer;

/** The same call on many paths, sent ahead of the replies. */
record Batch(FileWorker worker, BiConsumer<String, SandboxException> refused) {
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

  private Batch each(Kind kind, String verb, List<String> paths, Reply reply) throws IOException {
    int sent = 0;
    for (int answered = 0; answered < paths.size(); answered++) {
      if (sent == answered) {
        ByteArrayOutputStream calls = new ByteArrayOutputStream();
        while (sent < paths.size() && calls.size() < AHEAD) {
          calls.writeBytes(GuestFiles.request(kind, paths.get(sent++)).encodeSized());
        }
        worker.send(calls.toByteArray());
      }
      String path = paths.get(answered);
      try {
        reply.take(path, worker.reply());
      } catch (FileWorker.Refusal refusal) {
        refused.accept(
            path,
            new SandboxException(
                refusal.code(),
                "Cannot %s %s: %s.".formatted(verb, Text.quote(path), refusal.getMessage())));
      }
    }
    return this;
  }
}
