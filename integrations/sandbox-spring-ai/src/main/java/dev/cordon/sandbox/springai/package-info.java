/**
 * Hands the sandbox tools to Spring AI. It touches a sandbox only through {@code sandbox-tools}.
 */
@NullMarked
package dev.cordon.sandbox.springai;

import org.jspecify.annotations.NullMarked;
