/**
 * E2B's control API, which makes and destroys sandboxes, and envd's process stream, which carries
 * the channel. Every reply is taken for hostile, and no key or token leaves in any text.
 */
@NullMarked
package dev.cordon.sandbox.e2b.internal;

import org.jspecify.annotations.NullMarked;
