/**
 * Grants, their stand-ins and their real secrets. A secret leaves this package only as the value of
 * a header that is about to be sent, and as the patterns of a scrubber.
 */
@NullMarked
package dev.cordon.sandbox.core.internal.credentials;

import org.jspecify.annotations.NullMarked;
