/**
 * The bounded queue on disk, whose layout is in {@code docs/siem.md}. It knows nothing of any
 * protocol and opens no socket. Not part of the API.
 */
@NullMarked
package dev.cordon.sandbox.siem.internal.spool;

import org.jspecify.annotations.NullMarked;
