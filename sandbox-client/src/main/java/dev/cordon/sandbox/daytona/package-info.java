/** The backend for Daytona, hosted or on one's own machines. */
@NullMarked
package dev.cordon.sandbox.daytona;

import org.jspecify.annotations.NullMarked;
