/**
 * The backend that runs each sandbox under gVisor on this machine: start at {@link
 * dev.cordon.sandbox.gvisor.Gvisor}.
 */
@NullMarked
package dev.cordon.sandbox.gvisor;

import org.jspecify.annotations.NullMarked;
