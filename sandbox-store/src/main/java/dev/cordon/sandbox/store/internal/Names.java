package dev.cordon.sandbox.store.internal;

import dev.cordon.sandbox.internal.Text;
import java.util.regex.Pattern;

/** The keys of records and the names of blobs, which become paths. */
final class Names {
  private static final Pattern SEGMENTS = Pattern.compile("[a-z0-9-]++(?:/[a-z0-9-]++)*+");

  private Names() {}

  static String checked(String name) {
    if (!SEGMENTS.matcher(name).matches()) {
      throw new IllegalArgumentException(Text.quote(name) + " is no name for a store.");
    }
    return name;
  }
}
