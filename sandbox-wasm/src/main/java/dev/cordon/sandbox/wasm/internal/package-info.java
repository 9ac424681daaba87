/** Starts and destroys each session's JVM. Nothing here loads or parses WebAssembly. */
@NullMarked
package dev.cordon.sandbox.wasm.internal;

import org.jspecify.annotations.NullMarked;
