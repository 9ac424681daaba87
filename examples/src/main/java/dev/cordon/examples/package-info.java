/** Runnable examples. They connect only to servers that they start on loopback. */
@NullMarked
package dev.cordon.examples;

import org.jspecify.annotations.NullMarked;
