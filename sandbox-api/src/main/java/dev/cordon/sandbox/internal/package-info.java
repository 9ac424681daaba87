/**
 * Rules, names, addresses and expiry as pure logic, shared by every provider. Nothing here resolves
 * a name or reads a clock. Not part of the API.
 */
@NullMarked
package dev.cordon.sandbox.internal;

import org.jspecify.annotations.NullMarked;
