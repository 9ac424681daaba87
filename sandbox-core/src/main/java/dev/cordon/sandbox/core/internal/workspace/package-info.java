/**
 * Lasting workspaces: who holds each, which version is current, and moving files between that
 * version and a sandbox.
 */
@NullMarked
package dev.cordon.sandbox.core.internal.workspace;

import org.jspecify.annotations.NullMarked;
