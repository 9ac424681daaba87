package dev.cordon.sandbox.core.internal.guest;

/** Who gets a command's input and output. */
enum Mode {
  /** Only the listeners and streams that it was built with. */
  FOREGROUND,
  /** The application, through pipes. */
  BACKGROUND,
  /** Cordon writes its input, and it is treated as {@link Resident} says. */
  RESIDENT
}
