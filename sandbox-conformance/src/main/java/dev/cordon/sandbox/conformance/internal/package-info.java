/**
 * Canary servers, which listen on loopback only and record what reaches them, and the probes that
 * run in a sandbox. Not part of the API.
 */
@NullMarked
package dev.cordon.sandbox.conformance.internal;

import org.jspecify.annotations.NullMarked;
