/**
 * The sandbox tools over the Model Context Protocol. This package reaches a sandbox only through
 * {@code sandbox-tools}, and touches no stream but the two that it is given.
 */
@NullMarked
package dev.cordon.sandbox.mcp;

import org.jspecify.annotations.NullMarked;
