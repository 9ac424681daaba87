/**
 * Runs code as notebook cells. An interpreter is an ordinary process of the workload, so nothing
 * that it sends is trusted, and a fault of its own costs only its state.
 */
@NullMarked
package dev.cordon.sandbox.core.internal.interpreter;

import org.jspecify.annotations.NullMarked;
