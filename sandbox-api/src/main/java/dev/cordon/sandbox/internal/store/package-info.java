/**
 * Audit events on local disk. This is the only code in the module that writes files. It writes
 * through streams, because an interrupt closes a channel for every thread. Not part of the API.
 */
@NullMarked
package dev.cordon.sandbox.internal.store;

import org.jspecify.annotations.NullMarked;
