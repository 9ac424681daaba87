/** A runnable example. It connects to the database, the bucket and the model that it is given. */
@NullMarked
package dev.cordon.examples.replicas;

import org.jspecify.annotations.NullMarked;
