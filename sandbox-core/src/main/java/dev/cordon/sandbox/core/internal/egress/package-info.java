/**
 * The gateway: the only code that opens a connection on a sandbox's behalf. It parses once,
 * matches, resolves once, checks the address, and dials that address.
 *
 * <p>Each connection is plain blocking code on two threads, one for each direction, so a slow side
 * holds back the other with no queue between them. Netty supplies the codecs only.
 */
@NullMarked
package dev.cordon.sandbox.core.internal.egress;

import org.jspecify.annotations.NullMarked;
