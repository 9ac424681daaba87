/**
 * Turns policy and ceiling files into builder calls: bytes to text, text to a tree that knows its
 * lines, and the tree to values. It reads files and the environment, and opens no socket.
 *
 * <p>People paste secrets into the wrong place, so no refusal carries a parser's message or cause.
 */
@NullMarked
package dev.cordon.sandbox.core.internal.policy;

import org.jspecify.annotations.NullMarked;
