/**
 * E2B's control API, which makes and destroys sandboxes, and envd's process stream, which carries
 * the channel.
 */
@NullMarked
package dev.cordon.sandbox.e2b.internal;

import org.jspecify.annotations.NullMarked;
