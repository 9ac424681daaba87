package dev.cordon.sandbox.internal.ocsf;

import java.util.List;
import java.util.SortedMap;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/** A JSON object being built. Absent values and empty objects, which SIEMs drop, are left out. */
final class Attributes {
  private final SortedMap<String, Object> members = new TreeMap<>();

  Attributes put(String name, @Nullable Object value) {
    if (value instanceof Attributes nested) {
      return nested.members.isEmpty() ? this : keep(name, nested.members);
    }
    if (value instanceof String text) {
      return keep(name, WellFormed.encode(text));
    }
    return value == null ? this : keep(name, value);
  }

  Attributes putList(String name, List<Attributes> items) {
    return items.isEmpty() ? this : keep(name, items.stream().map(item -> item.members).toList());
  }

  private Attributes keep(String name, Object value) {
    members.put(WellFormed.encode(name), value);
    return this;
  }

  String canonical() {
    return CanonicalJson.write(members);
  }
}
