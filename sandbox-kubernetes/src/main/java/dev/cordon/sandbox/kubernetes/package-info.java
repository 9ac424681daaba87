/**
 * The backend that runs each sandbox in a pod of its own: start at {@link
 * dev.cordon.sandbox.kubernetes.Kubernetes}.
 */
@NullMarked
package dev.cordon.sandbox.kubernetes;

import org.jspecify.annotations.NullMarked;
