/** The places where workspaces last and providers meet. Start at {@link Stores}. */
@NullMarked
package dev.cordon.sandbox.store;

import org.jspecify.annotations.NullMarked;
