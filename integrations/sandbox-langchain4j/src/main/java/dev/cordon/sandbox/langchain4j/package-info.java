/**
 * Hands the sandbox tools to LangChain4j. It touches a sandbox only through {@code sandbox-tools}.
 */
@NullMarked
package dev.cordon.sandbox.langchain4j;

import org.jspecify.annotations.NullMarked;
