/**
 * Builds a provider and its tools from {@code cordon.*} properties and the beans of the
 * application. It opens no sandbox.
 */
@NullMarked
package dev.cordon.sandbox.boot;

import org.jspecify.annotations.NullMarked;
