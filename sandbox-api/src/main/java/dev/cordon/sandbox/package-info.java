/**
 * What applications and frameworks program against. Start at {@link
 * dev.cordon.sandbox.SandboxProvider}. Nothing here opens a socket or starts a process.
 *
 * <p>Interfaces may gain default methods, and enums may gain constants. Packages named {@code
 * internal} carry no promise.
 */
@NullMarked
package dev.cordon.sandbox;

import org.jspecify.annotations.NullMarked;
