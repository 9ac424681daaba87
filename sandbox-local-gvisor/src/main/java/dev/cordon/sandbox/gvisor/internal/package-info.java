/**
 * Finds runsc, lays out the image, and talks to the warden, the host process that starts, limits
 * and reaps sandboxes. Not part of the API.
 */
@NullMarked
package dev.cordon.sandbox.gvisor.internal;

import org.jspecify.annotations.NullMarked;
