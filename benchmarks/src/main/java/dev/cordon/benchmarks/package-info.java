/** Measures Cordon beside a bare runsc. It uses the public API, and servers on loopback only. */
@NullMarked
package dev.cordon.benchmarks;

import org.jspecify.annotations.NullMarked;
