package dev.cordon.sandbox.core.internal;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.StringJoiner;

/** Python modules from Cordon's jars, which bootstrap.py loads from its standard input. */
public final class PythonProgram {
  public static final String BOOTSTRAP = source(PythonProgram.class, "shared/bootstrap");

  /**
   * What to give {@code python3}: isolated from the environment and from site packages. runsc
   * restores a snapshot only with the arguments that it was started with, so not a character of
   * these, or of bootstrap.py, may change.
   */
  public static final List<String> ARGUMENTS = List.of("-I", "-S", "-B", "-c", BOOTSTRAP);

  private final byte[] preamble;

  /** Takes the modules of one folder, each after those that it imports. The last has main(). */
  public PythonProgram(Class<?> owner, String folder, String... modules) {
    StringJoiner all = new StringJoiner("\0");
    for (String shared : List.of("messages", "eventloop", "changes")) {
      all.add(shared).add(source(PythonProgram.class, "shared/" + shared));
    }
    for (String module : modules) {
      all.add(module).add(source(owner, folder + "/" + module));
    }
    byte[] text = all.toString().getBytes(UTF_8);
    preamble = ByteBuffer.allocate(4 + text.length).putInt(text.length).put(text).array();
  }

  /** Returns the bytes to send before anything else. */
  public byte[] preamble() {
    return preamble.clone();
  }

  /** Returns the same with its bytecode, which saves time wherever the same Python runs it. */
  public byte[] compiledBy(Path python) throws IOException {
    List<String> command = new ArrayList<>(List.of(python.toString()));
    command.addAll(ARGUMENTS);
    command.add("compile");
    Process compiler =
        new ProcessBuilder(command).redirectError(ProcessBuilder.Redirect.DISCARD).start();
    try (OutputStream in = compiler.getOutputStream()) {
      in.write(preamble);
    }
    byte[] compiled;
    try (InputStream out = compiler.getInputStream()) {
      compiled = out.readAllBytes();
    }
    if (compiler.onExit().join().exitValue() != 0) {
      throw new IOException(python + " could not compile the program");
    }
    int size = preamble.length + 2 + compiled.length;
    return ByteBuffer.allocate(size)
        .put(preamble)
        .putShort((short) 0)
        .put(compiled)
        .putInt(0, size - 4)
        .array();
  }

  private static String source(Class<?> owner, String name) {
    return resource(owner, "python/" + name + ".py");
  }

  /** Returns the text of a program in Cordon's jars. */
  public static String resource(Class<?> owner, String name) {
    String path = "/dev/cordon/" + name;
    try (InputStream in = owner.getResourceAsStream(path)) {
      if (in == null) {
        throw new IOException(path + " is missing. Keep Cordon's resources when repackaging it.");
      }
      return new String(in.readAllBytes(), UTF_8);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
