/** What coding, browser and desktop agents do in a sandbox, against servers on loopback. */
@NullMarked
package dev.cordon.examples.agents;

import org.jspecify.annotations.NullMarked;
