/** The {@code cordon} command. Its flags and exit codes are promised; its classes are not. */
@NullMarked
package dev.cordon.sandbox.cli;

import org.jspecify.annotations.NullMarked;
