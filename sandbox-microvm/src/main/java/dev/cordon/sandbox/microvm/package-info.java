/** The backend that gives each sandbox a QEMU microVM on this Linux machine. */
@NullMarked
package dev.cordon.sandbox.microvm;

import org.jspecify.annotations.NullMarked;
