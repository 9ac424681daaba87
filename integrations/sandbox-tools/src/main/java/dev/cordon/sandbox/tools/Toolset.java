package dev.cordon.sandbox.tools;

/** Which of Cordon's tools a model is offered. May gain constants. */
public enum Toolset {
  /**
   * {@code run_code}, {@code run_command}, {@code read_file}, {@code write_file} and {@code
   * list_files}. This is the default.
   */
  BASIC,

  /**
   * Those five, and tools to edit, patch, search and find files, to change the working directory
   * and to run background processes. {@code read_file} numbers its lines.
   */
  CODING,

  /**
   * Those five, and {@code screenshot}, {@code launch_program} and tools for the mouse and the
   * keyboard. The image needs the programs of a {@link dev.cordon.sandbox.Desktop}.
   */
  DESKTOP
}
