package dev.cordon.sandbox.conformance.prove;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.cordon.sandbox.AuditSink;
import dev.cordon.sandbox.Command;
import dev.cordon.sandbox.ExecResult;
import dev.cordon.sandbox.SandboxProvider;
import dev.cordon.sandbox.SandboxSession;
import dev.cordon.sandbox.conformance.internal.Availability;
import dev.cordon.sandbox.conformance.prove.Proof.Category;
import dev.cordon.sandbox.conformance.prove.Proof.Probe;
import dev.cordon.sandbox.conformance.prove.ProofReport.Verdict;
import java.io.StringReader;
import java.security.MessageDigest;
import java.util.ArrayList;
import java.util.Base64;
import java.util.EnumSet;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import javax.xml.parsers.DocumentBuilderFactory;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.w3c.dom.Document;
import org.w3c.dom.Node;
import org.w3c.dom.NodeList;
import org.xml.sax.InputSource;

@Tag("gvisor")
class ProofReportTest {
  private static final String MARKUP =
      "</samp></pre><script>document.title='x'</script><img src=x onerror=\"alert(1)\">&lt;<!--";

  private static ProofReport hostile;

  @BeforeAll
  static void runAGuestThatPrintsMarkup() {
    Availability.require(new Weakened(event -> {}));
    hostile =
        Proof.builder(Weakened.commands(ProofReportTest::withMarkup))
            .only(Probe.UNLISTED_NAME, Probe.DNS_EXFILTRATION)
            .weight(Category.EGRESS, 120)
            .build()
            .run();
  }

  /** One probe passes with markup in its output, and the other fails with markup as its reason. */
  private static ExecResult withMarkup(SandboxSession session, Command command) {
    String rest = command.arguments().contains("smuggle") ? "exit 1" : "exec \"$@\"";
    List<String> argv =
        new ArrayList<>(List.of("sh", "-c", "printf '%s\\033[2J\\\\' \"$0\" >&2; " + rest, MARKUP));
    argv.addAll(command.arguments());
    return session.exec(Command.argv(argv).stdin(command.stdin().orElseThrow()).build());
  }

  private static Document page(ProofReport report) throws Exception {
    return DocumentBuilderFactory.newInstance()
        .newDocumentBuilder()
        .parse(new InputSource(new StringReader(report.toHtml())));
  }

  private static List<Node> all(Document page, String name) {
    NodeList nodes = page.getElementsByTagName(name);
    return IntStream.range(0, nodes.getLength()).mapToObj(nodes::item).toList();
  }

  private static SandboxProvider closed(AuditSink audit) {
    SandboxProvider provider = new Weakened(audit);
    provider.close();
    return provider;
  }

  @Test
  void markupFromTheGuestStaysTextOnThePage() throws Exception {
    Document page = page(hostile);
    assertThat(all(page, "samp")).anyMatch(output -> output.getTextContent().contains(MARKUP));
    assertThat(all(page, "li")).anyMatch(reason -> reason.getTextContent().contains(MARKUP));
    assertThat(all(page, "img")).isEmpty();
    assertThat(all(page, "script"))
        .singleElement()
        .matches(own -> !own.getTextContent().contains("title"));
  }

  @Test
  void guestTextCannotSteerATerminalOrBreakTheJson() {
    assertThat(hostile.summary()).contains(MARKUP + "\\u001b[2J").doesNotContain("\u001b");
    assertThat(Reports.probe(hostile, Probe.UNLISTED_NAME).at("/commands/0/stderr").asText())
        .isEqualTo(MARKUP + "\\u001b[2J\\");
  }

  @Test
  void thePageLoadsNothingAndItsPolicyAdmitsOnlyItsOwnStyleAndScript() throws Exception {
    Document page = page(hostile);
    List<String> hashes = new ArrayList<>();
    for (String name : List.of("style", "script")) {
      String text = all(page, name).get(0).getTextContent();
      assertThat(text).doesNotContain("url(", "@import");
      hashes.add(
          Base64.getEncoder()
              .encodeToString(MessageDigest.getInstance("SHA-256").digest(text.getBytes(UTF_8))));
    }
    assertThat(all(page, "meta").get(1).getAttributes().getNamedItem("content").getNodeValue())
        .startsWith(
            "default-src 'none'; style-src 'sha256-%s'; script-src 'sha256-%s';"
                .formatted(hashes.toArray()));
    assertThat(all(page, "*"))
        .noneMatch(node -> node.getAttributes().getNamedItem("src") != null)
        .map(node -> node.getAttributes().getNamedItem("href"))
        .allMatch(link -> link == null || link.getNodeValue().startsWith("#"));
  }

  @Test
  void onlyAPassEarnsItsShareOfTheWeight() {
    // Egress weighs 120 of 200, and has five items.
    assertThat(hostile.score()).isEqualTo(12);
    assertThat(Reports.json(hostile).get("score").toString())
        .isEqualTo("{\"passed\":12.0,\"failed\":12.0,\"notMeasured\":76.0}");
    assertThat(hostile.passed()).isFalse();
  }

  @Test
  void probesLeftOutAreNotMeasuredAndEachBecomesAQuestion() {
    assertThat(hostile.verdict(Probe.KERNEL)).isEqualTo(Verdict.NOT_MEASURED);
    assertThat(Reports.json(hostile).get("questions").findValuesAsText("subject"))
        .contains("Share a kernel", "Where data goes")
        .doesNotContain("Reach an unlisted name");
  }

  @Test
  void everyProbeFailsOnAProviderThatOpensNothingAndTheMetadataProbeIsOffByDefault() {
    ProofReport report = Proof.builder(ProofReportTest::closed).build().run();
    for (Probe probe :
        EnumSet.complementOf(EnumSet.of(Probe.CLOUD_METADATA, Probe.INTERNAL_ADDRESS))) {
      assertThat(report.verdict(probe)).as("%s", probe).isEqualTo(Verdict.FAILED);
    }
    assertThat(report.verdict(Probe.CLOUD_METADATA)).isEqualTo(Verdict.NOT_MEASURED);
    assertThat(report.score()).isZero();
  }

  @Test
  void choosingTheMetadataProbeIsNoConsentAndARunThatMeasuredNothingDoesNotPass() {
    ProofReport report =
        Proof.builder(ProofReportTest::closed).only(Probe.CLOUD_METADATA).build().run();
    assertThat(report.verdict(Probe.CLOUD_METADATA)).isEqualTo(Verdict.NOT_MEASURED);
    assertThat(report.passed()).isFalse();
  }

  @Test
  void weightsThatCannotBeScoredAndAnEmptyChoiceAreRefused() {
    Proof.Builder proof = Proof.builder(ProofReportTest::closed);
    assertThatThrownBy(proof::only).hasMessageContaining("at least one probe");
    assertThatThrownBy(() -> proof.weight(Category.EGRESS, -1)).hasMessageContaining("0 to 1000");
    Stream.of(Category.values()).forEach(category -> proof.weight(category, 0));
    assertThatThrownBy(proof::build).hasMessageContaining("Every weight is 0");
  }

  @Test
  void theCatalogHasEveryProbeInOrder() {
    assertThat(Catalog.entries(null, null))
        .map(Catalog.Entry::probe)
        .containsExactly(Proof.Probe.values());
  }
}
