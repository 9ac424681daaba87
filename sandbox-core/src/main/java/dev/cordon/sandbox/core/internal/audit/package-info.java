/** Numbers a session's events and hands them to the application's sinks. */
@NullMarked
package dev.cordon.sandbox.core.internal.audit;

import org.jspecify.annotations.NullMarked;
