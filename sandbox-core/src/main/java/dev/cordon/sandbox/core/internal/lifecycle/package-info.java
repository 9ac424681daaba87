/** Sessions from admission to teardown: the one package that knows all the others. */
@NullMarked
package dev.cordon.sandbox.core.internal.lifecycle;

import org.jspecify.annotations.NullMarked;
