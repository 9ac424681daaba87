package dev.cordon.examples.everywhere;

import static org.assertj.core.api.Assertions.assertThat;

import dev.cordon.sandbox.conformance.internal.Availability;
import dev.cordon.sandbox.core.Sandboxes;
import dev.cordon.sandbox.gvisor.Gvisor;
import dev.cordon.sandbox.wasm.Wasm;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

@Tag("gvisor")
class EverywhereTest {
  @Test
  void onlyTheIsolationDiffersBetweenTheTwoLeastAlike() {
    Availability.require(Sandboxes.builder(Gvisor.local()).build());
    assertThat(Everywhere.runOn(Gvisor.local()))
        .isEqualTo("42 under USER_SPACE_KERNEL, and evil.test was denied");
    assertThat(Everywhere.runOn(Wasm.embedded()))
        .isEqualTo("42 under WEBASSEMBLY, and evil.test was denied");
  }
}
