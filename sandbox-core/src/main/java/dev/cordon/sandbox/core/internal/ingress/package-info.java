/**
 * The check of a token on a forwarded port. It reads HTTP from a client of this machine and from
 * the sandbox, trusts neither, and opens no connection of its own.
 */
@NullMarked
package dev.cordon.sandbox.core.internal.ingress;

import org.jspecify.annotations.NullMarked;
