/**
 * What a backend supplies: an isolated machine with no network, and one byte stream into it. A
 * backend sees no policy and no secret.
 */
@NullMarked
package dev.cordon.sandbox.core.internal.backend;

import org.jspecify.annotations.NullMarked;
