/**
 * What the providers that share a store do together: listing and ending each other's sessions, the
 * kill switch, and quotas. Start at {@link Fleet}.
 */
@NullMarked
package dev.cordon.sandbox.core.internal.fleet;

import org.jspecify.annotations.NullMarked;
