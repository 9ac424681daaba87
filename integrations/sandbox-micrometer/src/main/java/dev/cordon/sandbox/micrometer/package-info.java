/** Reports what a provider does to Micrometer. Start at {@code MicrometerTelemetry}. */
@NullMarked
package dev.cordon.sandbox.micrometer;

import org.jspecify.annotations.NullMarked;
