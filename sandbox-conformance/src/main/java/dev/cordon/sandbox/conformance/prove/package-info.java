/**
 * Tries a provider's boundary with benign probes and reports what held: start at {@link
 * dev.cordon.sandbox.conformance.prove.Proof}. It drives the provider through the public API only,
 * needs no test library, and by default aims only at servers that it starts on loopback.
 */
@NullMarked
package dev.cordon.sandbox.conformance.prove;

import org.jspecify.annotations.NullMarked;
