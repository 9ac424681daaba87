/**
 * Daytona's API, which makes and destroys sandboxes, and a terminal of its toolbox, which carries
 * the channel.
 */
@NullMarked
package dev.cordon.sandbox.daytona.internal;

import org.jspecify.annotations.NullMarked;
