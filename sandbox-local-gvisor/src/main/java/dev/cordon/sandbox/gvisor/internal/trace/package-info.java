/**
 * What the workload does by itself, from gVisor's trace points. The packets come from the sandbox's
 * kernel, so their sizes and what is remembered of them are bounded.
 */
@NullMarked
package dev.cordon.sandbox.gvisor.internal.trace;

import org.jspecify.annotations.NullMarked;
