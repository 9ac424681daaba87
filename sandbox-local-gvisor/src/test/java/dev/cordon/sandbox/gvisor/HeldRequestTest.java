package dev.cordon.sandbox.gvisor;

import static org.assertj.core.api.Assertions.assertThat;

import dev.cordon.sandbox.Approval;
import dev.cordon.sandbox.Denial;
import dev.cordon.sandbox.ExecResult;
import dev.cordon.sandbox.SandboxSession;
import dev.cordon.sandbox.SandboxSpec;
import dev.cordon.sandbox.conformance.internal.WebCanary;
import dev.cordon.sandbox.core.Sandboxes;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

@ExtendWith(NeedsGvisor.class)
@Tag("gvisor")
class HeldRequestTest {
  @Test
  void aPortThatNothingMentionedIsAskedAboutAtTheSecondAttemptUntilLockDown() {
    List<String> asked = new CopyOnWriteArrayList<>();
    SandboxSpec spec =
        Site.SPEC.toBuilder()
            .host("files.test", "127.0.0.1")
            .approver(
                request -> {
                  asked.add(request.toString());
                  return Approval.once();
                })
            .build();
    try (WebCanary web = new WebCanary(null);
        Sandboxes sandboxes = Sandboxes.builder(Gvisor.local()).build();
        SandboxSession session = sandboxes.open(spec)) {
      String url = "http://files.test:" + web.port() + "/a";
      session.files().write("fetch.sh", "curl -sSf " + url);

      ExecResult first = session.exec("sh fetch.sh");
      assertThat(first.denials())
          .extracting(Denial::message)
          .singleElement()
          .asString()
          .endsWith("Trying again will ask.");
      assertThat(asked).isEmpty();

      ExecResult second = session.exec("sh fetch.sh");
      assertThat(second.succeeded()).as(second.toString()).isTrue();
      assertThat(second.denials()).isEmpty();

      session.lockDown();
      assertThat(session.exec("sh fetch.sh").denials()).isNotEmpty();
      assertThat(asked).containsExactly("GET " + url);
      assertThat(web.requests()).hasSize(1);
    }
  }
}
