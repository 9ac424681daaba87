/** A backend that needs only a JDK. Start at {@link dev.cordon.sandbox.wasm.Wasm}. */
@NullMarked
package dev.cordon.sandbox.wasm;

import org.jspecify.annotations.NullMarked;
