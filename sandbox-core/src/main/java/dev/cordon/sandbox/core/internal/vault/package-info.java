/**
 * The stored form of a workspace: encrypted packs of chunks, a sorted index and a manifest. It
 * writes only new blobs, so no version can be harmed by the making of another.
 */
@NullMarked
package dev.cordon.sandbox.core.internal.vault;

import org.jspecify.annotations.NullMarked;
