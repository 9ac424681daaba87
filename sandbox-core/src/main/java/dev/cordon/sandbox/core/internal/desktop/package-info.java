/**
 * A session's desktop: checks and records each action, and has a program in the sandbox do it. It
 * reaches the sandbox only as a command does, and takes nothing from it but numbers, pixels and the
 * text of an error.
 */
@NullMarked
package dev.cordon.sandbox.core.internal.desktop;

import org.jspecify.annotations.NullMarked;
