package dev.cordon.sandbox.microvm.internal;

import java.nio.file.Path;
import org.jspecify.annotations.Nullable;

/** The backend's settings. Null stands for the default. */
public record Options(
    Qemu qemu,
    @Nullable Path kernelFolder,
    @Nullable Path stateFolder,
    @Nullable String image,
    @Nullable Path imageCache) {}
