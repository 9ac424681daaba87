package dev.cordon.sandbox.images.internal;

import java.time.Instant;
import java.util.List;

/** What the cache says of one image. */
public record Listing(String id, List<String> references, long size, Instant lastUsed) {}
