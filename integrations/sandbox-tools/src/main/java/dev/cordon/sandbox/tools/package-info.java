/**
 * Sandbox tools for any agent framework. This package uses only {@code sandbox-api}, and treats
 * every argument as the model's and every result as the workload's.
 */
@NullMarked
package dev.cordon.sandbox.tools;

import org.jspecify.annotations.NullMarked;
