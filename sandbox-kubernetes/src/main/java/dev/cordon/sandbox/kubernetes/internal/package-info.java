/** Makes, follows and deletes pods, and carries the channel over exec. Only this uses Fabric8. */
@NullMarked
package dev.cordon.sandbox.kubernetes.internal;

import org.jspecify.annotations.NullMarked;
