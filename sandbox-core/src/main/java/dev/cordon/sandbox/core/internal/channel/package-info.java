/**
 * Many streams over the one byte stream into a sandbox. Everything that comes out of it is treated
 * as hostile. This package knows nothing of commands, files or policy.
 */
@NullMarked
package dev.cordon.sandbox.core.internal.channel;

import org.jspecify.annotations.NullMarked;
