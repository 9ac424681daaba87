/**
 * The stored form of an audit event: its OCSF mapping and its hash. Pure logic, specified in {@code
 * docs/audit-format.md}. Not part of the API.
 */
@NullMarked
package dev.cordon.sandbox.internal.ocsf;

import org.jspecify.annotations.NullMarked;
