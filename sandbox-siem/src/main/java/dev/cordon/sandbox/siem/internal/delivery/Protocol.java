package dev.cordon.sandbox.siem.internal.delivery;

import com.fasterxml.jackson.databind.JsonNode;
import dev.cordon.sandbox.siem.internal.spool.Entry;
import java.util.List;

/** How one kind of collector takes events, and what its answers mean. */
public abstract class Protocol {
  Protocol() {}

  abstract String defaultPath();

  abstract String encode(List<Entry> batch);

  /** An empty body comes as an empty object, and one that is not JSON as a missing node. */
  abstract Reply judge(int status, JsonNode body);
}
