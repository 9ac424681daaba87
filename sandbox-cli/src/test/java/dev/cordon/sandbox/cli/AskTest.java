package dev.cordon.sandbox.cli;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;

import dev.cordon.sandbox.conformance.internal.Availability;
import dev.cordon.sandbox.conformance.internal.WebCanary;
import dev.cordon.sandbox.core.Sandboxes;
import dev.cordon.sandbox.gvisor.Gvisor;
import dev.cordon.sandbox.internal.Text;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** {@code cordon run --ask} on a real terminal, which util-linux's {@code script} supplies. */
@Tag("gvisor")
class AskTest {
  private static final String PROMPT = "cordon: type o(\\d{4}), s\\1 or n, and Enter: ";

  @TempDir Path folder;
  private final WebCanary web = new WebCanary(null);
  private final String url = "http://files.test:" + web.port();
  private final StringBuilder everything = new StringBuilder();
  private Process process;
  private String screen = "";

  @BeforeAll
  static void needsGvisor() {
    Availability.require(Sandboxes.builder(Gvisor.local()).build());
  }

  @AfterEach
  void stop() {
    process.destroyForcibly();
    web.close();
  }

  private void start(String script, String redirections, String... options) throws IOException {
    Files.writeString(
        folder.resolve("policy.yaml"),
        "hosts: {files.test: 127.0.0.1}\naskTimeout: 5m\nallow: http://files.test:%d/open\n"
            .formatted(web.port()));
    List<String> command = ChildCordon.run("--ask", "--policy=policy.yaml");
    command.addAll(List.of(options));
    command.addAll(List.of("sh", "-c", script));
    Files.writeString(folder.resolve("run.sh"), Text.commandLine(command) + redirections);
    process =
        new ProcessBuilder("script", "-qec", "sh run.sh", "/dev/null")
            .directory(folder.toFile())
            .redirectErrorStream(true)
            .start();
  }

  /** Reads on until the screen ends in this, and keeps only what came since the last time. */
  private Matcher await(String ending) throws IOException {
    Pattern pattern = Pattern.compile(ending + "\\z");
    for (screen = ""; ; ) {
      int next = process.getInputStream().read();
      assertThat(next).as("%s after %s", ending, screen).isNotNegative();
      screen += (char) next;
      everything.append((char) next);
      Matcher found = pattern.matcher(screen);
      if (found.find()) {
        return found;
      }
    }
  }

  private void type(String text) throws IOException {
    process.getOutputStream().write(text.getBytes(ISO_8859_1));
    process.getOutputStream().flush();
  }

  @Test
  void theUserDecidesAndTheWorkloadGetsTheRestOfWhatIsTyped() throws Exception {
    start(
        "printf '\\033[8m\\302\\2338m'; for p in a a b c; do curl -s %s/$p; done;".formatted(url)
            + " curl -s -d x %1$s/d; curl -s -d x %1$s/d/e".formatted(url)
            + "; echo ready; read line; echo \"got $line.\"",
        "",
        "--learn=learned.yaml");
    type("o" + await(PROMPT).group(1) + "\n");
    assertThat(screen).contains("\n    GET " + url + "/a\r");
    String number = await(PROMPT).group(1);
    assertThat(screen).contains("whole run: GET " + url + "/a\r");
    type("y\n");
    assertThat(await(PROMPT).group(1)).isEqualTo(number);
    type("s" + number + "\n");
    type("s" + await(PROMPT).group(1) + "\n");
    await(PROMPT);
    type("n\n");
    type("o" + await(PROMPT).group(1) + "\n");
    await(PROMPT);
    type("n\n");
    await("ready");
    type("mine\n");
    await("got mine\\.");
    await("you refused POST " + url + "/d/e, but a learned rule allows it");
    assertThat(everything)
        .contains("^[[8m", "the approver refused it")
        .doesNotContain("\033[8m", "\u009b");
    assertThat(process.waitFor()).isZero();
    assertThat(web.requests())
        .map(WebCanary.Request::target)
        .containsExactly("/a", "/a", "/b", "/d");
    assertThat(folder.resolve("learned.yaml"))
        .content()
        .contains("\"GET " + url + "/a\"", "# Denied (REFUSED): GET " + url + "/c\n")
        .contains("# Denied (REFUSED), but allowed by a learned rule: POST " + url + "/d/e\n");
  }

  @Test
  void theWorkloadCannotAnswerOrWriteOverAQuestion() throws Exception {
    CompletableFuture<Boolean> shown = new CompletableFuture<>();
    CompletableFuture<Boolean> printed = new CompletableFuture<>();
    web.on("/open/shown", exchange -> WebCanary.reply(exchange, 200, "" + shown.join()));
    web.on(
        "/open/printed", exchange -> WebCanary.reply(exchange, 200, "" + printed.complete(true)));
    start(
        """
        printf '\\033[8m\\033]0;'
        curl -s 'URL/(safe)' & curl -so /dev/null URL/open/shown
        echo FORGED; echo FORGED >&2; curl -so /dev/null URL/open/printed; wait
        """
            .replace("URL", url),
        " </dev/null 2>&1 | cat");
    // As if typed ahead, or sent by the terminal in reply to a query.
    for (int guess = 1000; guess < 1400; guess++) {
      type("s" + guess + "\n");
    }
    type("n\n\033[0n");
    String number = await(PROMPT).group(1);
    assertThat(screen).containsSubsequence("\030\033\\", "\033[0m", "/%28safe%29");
    shown.complete(true);
    printed.get();
    type("o" + number + "\n");
    await("FORGED");
    assertThat(screen).as("the echo of the answer comes first").startsWith("o" + number);
    assertThat(process.waitFor()).isZero();
    assertThat(web.requests()).map(WebCanary.Request::target).contains("/(safe)");
  }

  @Test
  void aCommandThatGivesUpEndsItsQuestion() throws Exception {
    CompletableFuture<Boolean> shown = new CompletableFuture<>();
    web.on("/open", exchange -> WebCanary.reply(exchange, 200, "" + shown.join()));
    start("curl -s URL/a & curl -s URL/open; kill $!; wait; echo gave up".replace("URL", url), "");
    await(PROMPT);
    shown.complete(true);
    await("gave up");
    assertThat(screen).contains("has lapsed");
    assertThat(process.waitFor()).isZero();
    assertThat(web.requests()).hasSize(1);
  }

  @Test
  void withNoTerminalItSaysSoBeforeAnythingRuns() throws Exception {
    List<String> command = new ArrayList<>(List.of("setsid", "--wait"));
    command.addAll(ChildCordon.run("--ask", "echo", "ran"));
    process = new ProcessBuilder(command).redirectErrorStream(true).start();
    await("--ask needs a terminal");
    assertThat(process.waitFor()).isEqualTo(125);
  }
}
