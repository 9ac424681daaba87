/**
 * Edits, patches, walks and diffs of a sandbox's files. Their names and content are hostile, so
 * everything here is bounded in time and heap. Not public API.
 */
@NullMarked
package dev.cordon.sandbox.tools.internal;

import org.jspecify.annotations.NullMarked;
