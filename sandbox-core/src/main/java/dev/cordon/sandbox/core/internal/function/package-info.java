/**
 * Host functions: decides on each call, checks its arguments, records it and runs its handler. It
 * knows nothing of how a call leaves the sandbox.
 */
@NullMarked
package dev.cordon.sandbox.core.internal.function;

import org.jspecify.annotations.NullMarked;
