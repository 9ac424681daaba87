/**
 * Makes the roots of sandboxes on this machine: lays out the host's image, and fetches OCI images,
 * checks them and unpacks them into a cache. All that an image or a registry says is hostile, and a
 * pull writes nothing outside the cache. Not part of the API.
 */
@NullMarked
package dev.cordon.sandbox.images.internal;

import org.jspecify.annotations.NullMarked;
