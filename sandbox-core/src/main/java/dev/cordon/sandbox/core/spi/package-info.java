/**
 * What a backend of your own implements: a {@link dev.cordon.sandbox.core.spi.Driver} starts a
 * {@link dev.cordon.sandbox.core.spi.Machine}, which carries one byte stream until it is destroyed.
 * Cordon builds the sandbox inside it. A backend sees no policy and no workload's secret.
 */
@NullMarked
package dev.cordon.sandbox.core.spi;

import org.jspecify.annotations.NullMarked;
