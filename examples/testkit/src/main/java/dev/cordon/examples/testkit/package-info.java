/** A class that uses a sandbox. Its unit test, which needs none, is the example. */
@NullMarked
package dev.cordon.examples.testkit;

import org.jspecify.annotations.NullMarked;
