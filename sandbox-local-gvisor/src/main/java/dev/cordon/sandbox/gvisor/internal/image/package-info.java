/**
 * Fetches OCI images, checks them and unpacks them into a cache. All that an image or a registry
 * says is hostile, and nothing here writes outside the cache. Not part of the API.
 */
@NullMarked
package dev.cordon.sandbox.gvisor.internal.image;

import org.jspecify.annotations.NullMarked;
