/** What the examples talk to in place of a model. It listens on loopback only. */
@NullMarked
package dev.cordon.examples.scripted;

import org.jspecify.annotations.NullMarked;
