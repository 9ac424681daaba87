/**
 * Times what a provider does, for metrics and traces. It depends on no library for those: an
 * optional module supplies the {@code Observer}. No text of the workload's may be passed to it.
 */
@NullMarked
package dev.cordon.sandbox.core.internal.observe;

import org.jspecify.annotations.NullMarked;
