/**
 * What the hosted backends share: keys, retries, the breaker, the way from a spec to a sandbox, the
 * provider's timeout and teardown. Every reply is taken for hostile, and no key or token leaves in
 * any text.
 */
@NullMarked
package dev.cordon.sandbox.client.internal;

import org.jspecify.annotations.NullMarked;
