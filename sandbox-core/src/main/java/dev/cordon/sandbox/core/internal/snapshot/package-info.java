/** The snapshot file: its header and its encryption. It knows nothing of what a snapshot holds. */
@NullMarked
package dev.cordon.sandbox.core.internal.snapshot;

import org.jspecify.annotations.NullMarked;
