/**
 * An ADK agent with a sandbox. Unless given an endpoint, it connects only to a server that it
 * starts on loopback.
 */
@NullMarked
package dev.cordon.examples.adk;

import org.jspecify.annotations.NullMarked;
