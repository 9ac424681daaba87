/** The fuzz target for the patches that a model writes. */
@NullMarked
package dev.cordon.sandbox.tools.internal;

import org.jspecify.annotations.NullMarked;
