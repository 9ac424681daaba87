package dev.cordon.examples;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.ByteArrayOutputStream;
import java.io.PrintStream;

/** Takes what an example prints. */
final class Printed {
  interface Example<E extends Exception> {
    void run() throws E;
  }

  private Printed() {}

  static <E extends Exception> String by(Example<E> example) throws E {
    PrintStream console = System.out;
    ByteArrayOutputStream printed = new ByteArrayOutputStream();
    System.setOut(new PrintStream(printed, true, UTF_8));
    try {
      example.run();
    } finally {
      System.setOut(console);
    }
    return printed.toString(UTF_8);
  }
}
