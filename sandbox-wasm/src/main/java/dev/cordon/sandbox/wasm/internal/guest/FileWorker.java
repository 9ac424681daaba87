package dev.cordon.sandbox.wasm.internal.guest;

import static java.nio.file.LinkOption.NOFOLLOW_LINKS;

import dev.cordon.sandbox.core.internal.channel.ChannelStream;
import dev.cordon.sandbox.core.internal.channel.Kind;
import dev.cordon.sandbox.core.internal.channel.Message;
import java.io.BufferedOutputStream;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.nio.file.DirectoryStream;
import java.nio.file.FileVisitResult;
import java.nio.file.Files;
import java.nio.file.NotDirectoryException;
import java.nio.file.Path;
import java.nio.file.SimpleFileVisitor;
import java.nio.file.StandardCopyOption;
import java.nio.file.attribute.BasicFileAttributes;
import java.util.Objects;
import java.util.concurrent.TimeUnit;
import java.util.regex.Pattern;

/** Serves the application's file calls, one at a time, in the protocol of fileworker.py. */
final class FileWorker {
  private static final int CHUNK = 256 << 10;
  private static final Pattern NOISY =
      Pattern.compile("(?s)\\..*|node_modules|__pycache__|site-packages");

  private final Disk disk;
  private final ChannelStream stream;
  private final DataInputStream in;
  private final DataOutputStream out;

  FileWorker(Disk disk, ChannelStream stream) {
    this.disk = disk;
    this.stream = stream;
    in = new DataInputStream(stream.input());
    out = new DataOutputStream(new BufferedOutputStream(stream.output()));
  }

  void serve() {
    try (stream) {
      while (true) {
        Message call = Message.readSized(in, Integer.MAX_VALUE);
        try {
          send(perform(call, disk.path(call.text("path"))));
        } catch (IOException | UncheckedIOException | IllegalArgumentException e) {
          send(Disk.explain(e));
        }
        out.flush();
      }
    } catch (IOException | InterruptedException e) {
      // The application has closed the stream, or a search has run out of time.
    }
  }

  private void send(Message reply) throws IOException {
    out.write(reply.encodeSized());
  }

  private Message perform(Message call, Path path) throws IOException, InterruptedException {
    Message ok = Message.of(Kind.OK);
    switch (Kind.of(call)) {
      case STAT -> {
        return call.has("clock")
            ? ok.with("time", Disk.now())
            : Disk.describe("", path, NOFOLLOW_LINKS);
      }
      case RESOLVE -> ok.with("to", disk.resolve(path).toString());
      case READLINK -> ok.with("to", Files.readSymbolicLink(path).toString());
      case CHMOD -> Disk.setMode(path, (int) call.count("mode"));
      case LIST -> list(path);
      case CHANGES -> listChanges(call.count("since"), call.count("most"));
      case SEARCH -> ok.with("skip", new Search(disk, call).run(this::send));
      case MKDIR -> disk.createFolders(path);
      case LINK -> {
        Disk.requireFile(path);
        Files.deleteIfExists(path);
        disk.requireRoomForAnEntry();
        Files.createSymbolicLink(path, disk.path(call.text("to")));
      }
      case MOVE -> move(path, disk.path(call.text("to")));
      case DELETE -> disk.deleteTree(path);
      case READ -> read(call, path);
      case PUT -> replace(call, path, file -> file.write(call.bytes("data")));
      case WRITE -> replace(call, path, this::receive);
      default -> throw new IOException("A WebAssembly sandbox has no such call");
    }
    return ok;
  }

  private void list(Path folder) throws IOException {
    try (DirectoryStream<Path> entries = Files.newDirectoryStream(folder)) {
      for (Path entry : entries) {
        if (isPlain(entry.getFileName()) && Files.exists(entry, NOFOLLOW_LINKS)) {
          send(Disk.describe(entry.getFileName().toString(), entry, NOFOLLOW_LINKS));
        }
      }
    }
  }

  /** The application takes a name that Linux could not have for a lie, and ends the session. */
  private static boolean isPlain(Path name) {
    return name.toString().length() <= 255;
  }

  private void listChanges(long since, long most) throws IOException {
    Path top = disk.path("/workspace");
    Files.walkFileTree(
        top,
        new SimpleFileVisitor<>() {
          private long count;

          private boolean isShown(Path path) {
            return isPlain(path.getFileName())
                && !NOISY.matcher(path.getFileName().toString()).matches();
          }

          @Override
          public FileVisitResult preVisitDirectory(Path folder, BasicFileAttributes status) {
            return isShown(folder) && folder.toString().length() < 4096
                ? FileVisitResult.CONTINUE
                : FileVisitResult.SKIP_SUBTREE;
          }

          @Override
          public FileVisitResult visitFile(Path file, BasicFileAttributes status)
              throws IOException {
            if (status.isRegularFile()
                && status.lastModifiedTime().to(TimeUnit.NANOSECONDS) >= since
                && isPlain(file.getFileName())) {
              send(Disk.describe(top.relativize(file).toString(), file));
              count++;
            }
            return count < most ? FileVisitResult.CONTINUE : FileVisitResult.TERMINATE;
          }
        });
  }

  private void move(Path from, Path to) throws IOException {
    boolean isFolder =
        Files.readAttributes(from, BasicFileAttributes.class, NOFOLLOW_LINKS).isDirectory();
    disk.createFolders(Objects.requireNonNullElse(to.getParent(), to));
    if (!isFolder) {
      Disk.requireFile(to);
    } else if (Files.isRegularFile(to, NOFOLLOW_LINKS)) {
      throw new NotDirectoryException(to.toString());
    }
    Files.move(from, to, StandardCopyOption.REPLACE_EXISTING);
  }

  private void read(Message call, Path path) throws IOException {
    Disk.requireFile(path);
    if (call.has("exact") && Files.isSymbolicLink(path)) {
      throw new IOException("Too many levels of symbolic links");
    }
    try (InputStream file = Files.newInputStream(path)) {
      send(Message.of(Kind.OK).with("size", Files.size(path)));
      long left = call.has("most") ? call.count("most") : Long.MAX_VALUE;
      byte[] chunk;
      do {
        chunk = file.readNBytes((int) Math.min(CHUNK, left));
        left -= chunk.length;
        out.writeInt(chunk.length);
        out.write(chunk);
      } while (chunk.length > 0);
    }
  }

  private interface Content {
    void writeTo(OutputStream file) throws IOException;
  }

  /** The new content takes the file's place only when it is whole. */
  private void replace(Message call, Path given, Content content) throws IOException {
    Path path = disk.resolve(given);
    Disk.requireFile(path);
    disk.createFolders(Objects.requireNonNull(path.getParent()));
    disk.requireRoomForAnEntry();
    Path draft = path.resolveSibling(".cordon-" + stream.id());
    try {
      try (OutputStream file = Files.newOutputStream(draft)) {
        content.writeTo(file);
      }
      Disk.setMode(
          draft,
          (Files.exists(path) ? Disk.mode(path) : 0644) | (call.has("executable") ? 0111 : 0));
      Files.move(draft, path, StandardCopyOption.REPLACE_EXISTING);
    } finally {
      Files.deleteIfExists(draft);
    }
  }

  private void receive(OutputStream file) throws IOException {
    send(Message.of(Kind.OK));
    out.flush();
    for (int size = in.readInt(); size > 0; size = in.readInt()) {
      byte[] chunk = new byte[size];
      in.readFully(chunk);
      try {
        file.write(chunk);
      } catch (IOException full) {
        // Said at once, so that the sender stops. It then closes the stream.
        send(Disk.explain(full));
        out.flush();
        in.transferTo(OutputStream.nullOutputStream());
        throw full;
      }
    }
  }
}
