/**
 * The provider that applications run in production: start at {@link
 * dev.cordon.sandbox.core.Sandboxes}. Packages named {@code internal} carry no promise.
 */
@NullMarked
package dev.cordon.sandbox.core;

import org.jspecify.annotations.NullMarked;
