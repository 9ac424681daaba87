/**
 * What runs in a session's own JVM: a supervisor, and the WebAssembly that it serves. It decides
 * nothing about the network or secrets. It must never hand a guest a path, a socket or a variable
 * of the host.
 */
@NullMarked
package dev.cordon.sandbox.wasm.internal.guest;

import org.jspecify.annotations.NullMarked;
