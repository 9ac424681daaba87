/** The backend for E2B, and for any endpoint that speaks its API. */
@NullMarked
package dev.cordon.sandbox.e2b;

import org.jspecify.annotations.NullMarked;
