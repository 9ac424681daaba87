/** Commands and files: the JVM's side of what the supervisor does in the sandbox. */
@NullMarked
package dev.cordon.sandbox.core.internal.guest;

import org.jspecify.annotations.NullMarked;
