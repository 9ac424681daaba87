/** What a coding agent and a browser agent do in a sandbox, against servers on loopback. */
@NullMarked
package dev.cordon.examples.agents;

import org.jspecify.annotations.NullMarked;
