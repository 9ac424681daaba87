/** One spec and one program, on whichever backends are named. */
@NullMarked
package dev.cordon.examples.everywhere;

import org.jspecify.annotations.NullMarked;
