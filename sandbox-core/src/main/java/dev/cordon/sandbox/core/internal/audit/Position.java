package dev.cordon.sandbox.core.internal.audit;

import dev.cordon.sandbox.internal.Text;
import java.nio.file.Path;

/** A line of a stored log, counted from 1. */
public record Position(Path file, long line) {
  /** Returns a report of a fault here, safe for a terminal. */
  public String fault(String what) {
    return Text.printable(file + ":" + line + ": " + what);
  }
}
