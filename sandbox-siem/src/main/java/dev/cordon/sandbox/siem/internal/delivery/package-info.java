/**
 * Takes events from the spool to a server. A server's own words are never logged, since they could
 * repeat a token. Not part of the API.
 */
@NullMarked
package dev.cordon.sandbox.siem.internal.delivery;

import org.jspecify.annotations.NullMarked;
