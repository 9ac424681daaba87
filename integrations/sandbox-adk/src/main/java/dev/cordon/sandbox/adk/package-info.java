/**
 * A code executor for Google's Agent Development Kit. This package reaches a sandbox only through
 * {@code sandbox-tools}.
 */
@NullMarked
package dev.cordon.sandbox.adk;

import org.jspecify.annotations.NullMarked;
