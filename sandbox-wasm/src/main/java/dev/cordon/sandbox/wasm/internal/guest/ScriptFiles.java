package dev.cordon.sandbox.wasm.internal.guest;

import dev.cordon.sandbox.core.internal.channel.Kind;
import dev.cordon.sandbox.core.internal.channel.Message;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.StandardOpenOption;
import java.util.stream.Stream;

/** The calls behind JavaScript's {@code fs}. */
final class ScriptFiles {
  private ScriptFiles() {}

  static Message perform(Disk disk, String cwd, Message call) {
    Message ok = Message.of(Kind.OK);
    try {
      Path path = path(disk, cwd, call.text("path"));
      switch (Kind.of(call)) {
        case STAT -> {
          return Disk.describe("", path);
        }
        case READ -> {
          Disk.requireFile(path);
          if (Files.size(path) > Line.LARGEST) {
            throw new IOException("JavaScript reads files of up to 16 MiB. Use Python");
          }
          ok.with("data", Files.readAllBytes(path));
        }
        case WRITE -> {
          Disk.requireFile(path);
          if (!Files.exists(path)) {
            disk.requireRoomForAnEntry();
          }
          disk.changed();
          Files.write(
              path,
              call.bytes("data"),
              StandardOpenOption.CREATE,
              call.has("append")
                  ? StandardOpenOption.APPEND
                  : StandardOpenOption.TRUNCATE_EXISTING);
        }
        case LIST -> {
          try (Stream<Path> entries = Files.list(path)) {
            ok.withAll("name", entries.map(Path::getFileName).toList());
          }
        }
        case MKDIR -> disk.createFolders(path);
        case MOVE ->
            Files.move(path, path(disk, cwd, call.text("to")), StandardCopyOption.REPLACE_EXISTING);
        case DELETE -> {
          if (call.has("recursive")) {
            disk.deleteTree(path);
          } else {
            Files.delete(path);
          }
        }
        default -> throw call.unexpected();
      }
      return ok;
    } catch (IOException | UncheckedIOException | IllegalArgumentException e) {
      return Disk.explain(e);
    }
  }

  private static Path path(Disk disk, String cwd, String given) throws IOException {
    if (Disk.isTooLong(given)) {
      throw new IOException("File name too long");
    }
    return disk.path(cwd).resolve(given);
  }
}
