/** A program whose only dependency is sandbox-wasm. */
package com.example.wasm;
