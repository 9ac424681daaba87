/**
 * Mints and revokes OAuth 2.0 tokens. It talks only to the endpoints that the application names.
 *
 * <p>A server can echo a secret anywhere in its answer, and other libraries quote what they read.
 * So nothing here logs, and no failure carries a cause, another exception's message or a server's
 * own words.
 */
@NullMarked
package dev.cordon.sandbox.core.internal.oauth;

import org.jspecify.annotations.NullMarked;
