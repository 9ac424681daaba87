/**
 * Finds QEMU and the guest's kernel, and starts and ends each machine through a launcher that jails
 * it. It writes only to the state folder and the caches. Not part of the API.
 */
@NullMarked
package dev.cordon.sandbox.microvm.internal;

import org.jspecify.annotations.NullMarked;
