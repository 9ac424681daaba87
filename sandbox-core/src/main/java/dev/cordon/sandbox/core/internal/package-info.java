/** What the packages below share. Not part of the API. */
@NullMarked
package dev.cordon.sandbox.core.internal;

import org.jspecify.annotations.NullMarked;
