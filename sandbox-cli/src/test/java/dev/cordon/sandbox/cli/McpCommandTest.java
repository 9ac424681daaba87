package dev.cordon.sandbox.cli;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import dev.cordon.sandbox.conformance.internal.Availability;
import dev.cordon.sandbox.core.Sandboxes;
import dev.cordon.sandbox.gvisor.Gvisor;
import java.io.BufferedReader;
import java.io.ByteArrayInputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import javax.imageio.ImageIO;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

@Tag("gvisor")
class McpCommandTest {
  private static final String REQUESTS =
      """
      {"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-06-18",\
      "capabilities":{},"clientInfo":{"name":"test","version":"1"}}}
      {"jsonrpc":"2.0","method":"notifications/initialized"}
      {"jsonrpc":"2.0","id":2,"method":"tools/list"}
      {"jsonrpc":"2.0","id":3,"method":"tools/call","params":{"name":"run_command",\
      "arguments":{"command":"echo žluťoučký 🐎"}}}
      """;

  @TempDir Path folder;
  private Process server;

  @BeforeAll
  static void needsGvisor() {
    Availability.require(Sandboxes.builder(Gvisor.local()).build());
  }

  @AfterEach
  void stop() {
    server.destroyForcibly();
  }

  private void start(Map<String, String> env, String... options) throws Exception {
    List<String> command = new ArrayList<>();
    command.add(Path.of(System.getProperty("java.home"), "bin", "java").toString());
    command.addAll(
        List.of("-XX:TieredStopAtLevel=1", "-Dorg.slf4j.simpleLogger.defaultLogLevel=debug"));
    command.addAll(
        List.of("-cp", System.getProperty("java.class.path"), Cordon.class.getName(), "mcp"));
    command.addAll(List.of(options));
    ProcessBuilder builder = new ProcessBuilder(command).directory(folder.toFile());
    builder.environment().putAll(env);
    server = builder.redirectError(folder.resolve("err").toFile()).start();
  }

  private String errors() throws Exception {
    return new String(Files.readAllBytes(folder.resolve("err")), UTF_8);
  }

  @ParameterizedTest
  @ValueSource(strings = {"end of input", "SIGTERM"})
  void speaksOnlyUtf8ProtocolAndLeavesNoSandboxAfter(String ending) throws Exception {
    start(Map.of("LC_ALL", "C"), "--allow", "packages.example.com");
    server.getOutputStream().write(REQUESTS.getBytes(UTF_8));
    server.getOutputStream().flush();
    BufferedReader replies = server.inputReader(UTF_8);
    ObjectMapper json = new ObjectMapper();

    assertThat(json.readTree(replies.readLine()).at("/result/serverInfo/name").asText())
        .isEqualTo("cordon");
    assertThat(json.readTree(replies.readLine()).at("/result/tools/0/description").asText())
        .contains("packages.example.com");
    assertThat(json.readTree(replies.readLine()).at("/result/content/0/text").asText())
        .startsWith("žluťoučký 🐎");
    List<ProcessHandle> sandbox = server.descendants().toList();
    assertThat(sandbox).isNotEmpty();

    if (ending.equals("SIGTERM")) {
      // Process.destroy would close the streams as well.
      server.toHandle().destroy();
    } else {
      server.getOutputStream().close();
    }

    assertThat(replies.readLine()).isNull();
    assertThat(server.waitFor()).isEqualTo(ending.equals("SIGTERM") ? 143 : 0);
    // A zombie counts as alive, but has no command.
    assertThat(sandbox).allMatch(process -> process.info().command().isEmpty());
  }

  @Test
  void theCodingToolsEditAndSearch() throws Exception {
    start(Map.of(), "--tools", "coding");
    server.getOutputStream().write(REQUESTS.getBytes(UTF_8));
    server.getOutputStream().flush();
    BufferedReader replies = server.inputReader(UTF_8);
    assertThat(replies.readLine() + replies.readLine() + replies.readLine())
        .contains("apply_patch", "start_process");

    call(replies, "write_file", Map.of("path", "a.py", "content", "x = 1\r\n"));
    call(replies, "edit_file", Map.of("path", "a.py", "old_text", "1\n", "new_text", "2\ny\n"));
    assertThat(call(replies, "search_files", Map.of("pattern", "= 2"))).isEqualTo("a.py:1:x = 2");
    assertThat(call(replies, "find_files", Map.of("glob", "*.py"))).isEqualTo("a.py");
    assertThat(call(replies, "list_files", Map.of())).isEqualTo("a.py (10 bytes)");
    server.getOutputStream().close();
    assertThat(server.waitFor()).isZero();
  }

  @Test
  void theDesktopToolsShowAScreenBesideTheCodingTools() throws Exception {
    start(Map.of(), "--tools", "coding,desktop");
    server.getOutputStream().write(REQUESTS.getBytes(UTF_8));
    server.getOutputStream().flush();
    BufferedReader replies = server.inputReader(UTF_8);
    assertThat(replies.readLine() + replies.readLine() + replies.readLine())
        .contains("apply_patch", "left_click");

    assertThat(call(replies, "mouse_move", Map.of("coordinate", List.of(3, 4)))).isEqualTo("Done.");
    assertThat(call(replies, "cursor_position", Map.of())).isEqualTo("X=3, Y=4");
    byte[] png = content(replies, "screenshot", Map.of()).at("/1/data").binaryValue();
    assertThat(ImageIO.read(new ByteArrayInputStream(png)).getWidth()).isEqualTo(1280);
    server.getOutputStream().close();
    assertThat(server.waitFor()).isZero();
  }

  private String call(BufferedReader replies, String tool, Map<String, ?> arguments)
      throws Exception {
    return content(replies, tool, arguments).at("/0/text").asText();
  }

  private JsonNode content(BufferedReader replies, String tool, Map<String, ?> arguments)
      throws Exception {
    ObjectMapper json = new ObjectMapper();
    Map<String, ?> request =
        Map.of(
            "jsonrpc",
            "2.0",
            "id",
            tool,
            "method",
            "tools/call",
            "params",
            Map.of("name", tool, "arguments", arguments));
    server.getOutputStream().write((json.writeValueAsString(request) + "\n").getBytes(UTF_8));
    server.getOutputStream().flush();
    return json.readTree(replies.readLine()).at("/result/content");
  }

  @Test
  void aBadPolicyFailsBeforeAnyRequest() throws Exception {
    Files.writeString(folder.resolve("bad.yaml"), "version: 1\nalow: example.com\n");
    start(Map.of(), "--policy", "bad.yaml");

    assertThat(server.waitFor()).isEqualTo(125);
    assertThat(server.getInputStream()).isEmpty();
    assertThat(errors()).contains("cordon: ", "line 2");
  }

  @Test
  void aMachineWithoutRunscFailsBeforeAnyRequest() throws Exception {
    start(Map.of("CORDON_RUNSC", folder.resolve("missing").toString()));

    assertThat(server.waitFor()).isEqualTo(125);
    assertThat(server.getInputStream()).isEmpty();
    assertThat(errors()).contains("cordon: ", "runsc");
  }
}
