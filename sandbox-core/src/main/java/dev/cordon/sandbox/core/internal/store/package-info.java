/**
 * What outlasts a JVM, as two small interfaces that {@code sandbox-store} implements, and a
 * provider's presence among the others that share them.
 */
@NullMarked
package dev.cordon.sandbox.core.internal.store;

import org.jspecify.annotations.NullMarked;
