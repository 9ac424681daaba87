package dev.cordon.sandbox.internal;

import java.util.Set;

/** The names that a host function can have in Python, JavaScript and a shell alike. */
public final class FunctionNames {
  private static final Set<String> PYTHON_KEYWORDS =
      Set.of(
          ("False None True and as assert async await break class continue def del elif else except"
                  + " finally for from global if import in is lambda nonlocal not or pass raise"
                  + " return try while with yield")
              .split(" "));
  // A JavaScript module that exports "then" is taken for a promise.
  private static final Set<String> TAKEN = Set.of("HostFunctionError", "default", "then");

  private FunctionNames() {}

  public static String require(String name) {
    Require.that(
        Require.given(name, "A function's name").matches("[A-Za-z][A-Za-z0-9_]{0,127}"),
        Text.quote(name)
            + " is not a function's name. Use a letter and then up to 127 letters, digits and _, as"
            + " in find_order.");
    Require.that(
        !isReserved(name),
        Text.quote(name) + " is reserved in Python or JavaScript. Give the function another name.");
    return name;
  }

  /** Returns whether Python takes this as the name of a parameter. */
  public static boolean isIdentifier(String name) {
    return name.matches("[A-Za-z][A-Za-z0-9_]*") && !PYTHON_KEYWORDS.contains(name);
  }

  /** Makes a function's name of a framework's name for a tool, such as "find-order". */
  public static String ofTool(String tool) {
    String name = tool.replaceAll("[^A-Za-z0-9_]", "_").replaceFirst("^(?![A-Za-z])", "tool_");
    return isReserved(name) ? name + "_" : name;
  }

  private static boolean isReserved(String name) {
    return PYTHON_KEYWORDS.contains(name) || TAKEN.contains(name);
  }
}
