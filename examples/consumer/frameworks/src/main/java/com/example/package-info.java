/** A program that uses Cordon as any other project would. It connects only to its own server. */
@NullMarked
package com.example;

import org.jspecify.annotations.NullMarked;
