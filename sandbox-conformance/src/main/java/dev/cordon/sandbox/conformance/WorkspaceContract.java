package dev.cordon.sandbox.conformance;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.cordon.sandbox.Limits;
import dev.cordon.sandbox.Restored;
import dev.cordon.sandbox.SandboxException;
import dev.cordon.sandbox.SandboxException.Code;
import dev.cordon.sandbox.SandboxSession;
import dev.cordon.sandbox.SandboxSpec;
import dev.cordon.sandbox.TeardownReport;
import java.util.UUID;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** Lasting workspaces, on a provider that has a store. */
abstract class WorkspaceContract extends ContractPart {
  private static final String MAKE =
      """
      mkdir -p deep/er empty locked/in ~/.local/bin gone; echo old >gone/file
      seq 200000 >deep/er/numbers; echo 'echo installed' >~/.local/bin/tool; chmod 750 ~/.local/bin/tool
      printf 0123456789 >mapped; echo odd >"$(printf 'odd\\n\\377')"; echo private >key; chmod 600 key
      echo linked >one; ln one deep/two; ln -s /etc/passwd out; ln -s nowhere dangling; mkfifo pipe
      truncate -s 20M sparse; echo end >>sparse; : >nothing; touch -d @1000000000.5 nothing
      echo x >locked/in/file; chmod 555 locked/in locked; echo temporary >/tmp/file
      """;
  private static final String EDIT =
      """
      sed -i 100000d deep/er/numbers; mv deep moved; rm -r gone; echo file >gone; chmod 700 empty
      echo more >>one; rm out; mkdir out; echo new >out/file; chmod 640 key
      """;
  private static final String LISTING =
      """
      find /workspace ~ -type f -printf '%p %m %n %T@\\n' -exec cksum {} + | sort
      find /workspace ~ -mindepth 1 ! -type f ! -type p -printf '%p %y %m %l\\n' | sort
      """;
  private static final String MAP =
      "import mmap; f = open('mapped', 'r+b'); view = mmap.mmap(f.fileno(), 0); f.close()";

  @BeforeEach
  final void needsAStore() {
    try {
      provider.workspaces();
    } catch (SandboxException e) {
      assumeTrue(e.code() != Code.UNSUPPORTED, "It has no store.");
      throw e;
    }
  }

  @Test
  void filesComeBackAsTheyWereUnderOtherLimits() {
    SandboxSpec.Builder spec = spec().workspace(UUID.randomUUID().toString());
    SandboxSession first = open(spec);
    output(first.exec(MAKE));
    assertThat(first.runCode(MAP).succeeded()).isTrue();
    assertThat(first.saveWorkspace().isComplete()).isTrue();
    first.runCode("view[:3] = b'MAP'");
    assertThat(first.saveWorkspace().changed()).isEqualTo(1);
    assertThat(first.saveWorkspace().changed()).isZero();
    first.runCode("view[3:6] = b'PED'; view.close()");
    first.exec("true");
    assertThat(first.saveWorkspace().changed()).isEqualTo(1);
    output(first.exec(EDIT));
    String before = output(first.exec(LISTING));

    SandboxSession second = open(spec, Limits.builder().memory(400 * MIB).disk(16 * MIB));

    assertThat(first.teardown().orElseThrow().reason()).isEqualTo(TeardownReport.Reason.TAKEN_OVER);
    assertThat(second.restored()).contains(Restored.of(Restored.Kept.FILES, true));
    assertThat(output(second.exec(LISTING))).contains("/workspace/moved/two").isEqualTo(before);
    assertThat(output(second.exec("cat mapped; tool; ls /tmp/file pipe || true")))
        .isEqualTo("MAPPED6789installed\n");
    assertThat(second.saveWorkspace().changed()).isZero();
    output(second.exec("echo again >>moved/two; rm moved/er/numbers"));
    assertThat(second.saveWorkspace().changed()).isEqualTo(3);
    second.close();
  }
}
