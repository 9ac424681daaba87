/**
 * Audit sinks for a SIEM. Start at {@link dev.cordon.sandbox.siem.SiemSink}. They write only to
 * their spool folder, and connect only to the URL that they are given.
 */
@NullMarked
package dev.cordon.sandbox.siem;

import org.jspecify.annotations.NullMarked;
