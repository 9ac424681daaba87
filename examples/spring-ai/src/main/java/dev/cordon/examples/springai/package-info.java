/**
 * A runnable example. Unless it is given an endpoint, it connects only to a model that it starts on
 * loopback.
 */
@NullMarked
package dev.cordon.examples.springai;

import org.jspecify.annotations.NullMarked;
