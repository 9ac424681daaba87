package dev.cordon.sandbox.cli;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Test;

class TableTest {
  @Test
  void aCellCannotSteerTheTerminalOrPassForTwo() {
    Table table = new Table("USER", "TENANT");
    table.add("\u001b[2J\n", "");
    table.add("eve  acme", "a" + Character.toString(0x202e));
    assertThat(table.lines())
        .containsExactly("USER         TENANT", "\\u001b[2J\\n  -", "\"eve  acme\"  a\\u202e");
  }
}
