/** Core's records and blobs, in a folder, in PostgreSQL and in S3. Nothing here holds a key. */
@NullMarked
package dev.cordon.sandbox.store.internal;

import org.jspecify.annotations.NullMarked;
