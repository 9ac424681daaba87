/** The fuzz target for the arguments of host functions. */
@NullMarked
package dev.cordon.sandbox.core.internal.function;

import org.jspecify.annotations.NullMarked;
