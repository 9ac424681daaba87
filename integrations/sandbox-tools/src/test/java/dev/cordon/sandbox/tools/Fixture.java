package dev.cordon.sandbox.tools;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowableOfType;

import dev.cordon.sandbox.SandboxException;
import dev.cordon.sandbox.SandboxException.Code;
import dev.cordon.sandbox.SandboxSpec;
import dev.cordon.sandbox.testkit.FakeSandboxes;
import dev.cordon.sandbox.testkit.SandboxExtension;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.extension.ExtendWith;

@ExtendWith(SandboxExtension.class)
abstract class Fixture {
  static final SandboxSpec SPEC = SandboxSpec.builder().agent("analyst").build();
  static final Conversation CHAT = Conversation.of("chat");

  private final List<SandboxTools> built = new ArrayList<>();
  FakeSandboxes sandboxes;
  SandboxTools tools;

  @BeforeEach
  final void start(FakeSandboxes provider) {
    sandboxes = provider;
    use(builder());
  }

  @AfterEach
  final void stop() {
    built.forEach(SandboxTools::close);
  }

  SandboxTools.Builder builder() {
    return SandboxTools.builder(sandboxes, SPEC);
  }

  void use(SandboxTools.Builder builder) {
    tools = builder.build();
    built.add(tools);
  }

  ToolResult call(String tool, Object... keysAndValues) {
    Map<String, Object> arguments = new HashMap<>();
    for (int i = 0; i < keysAndValues.length; i += 2) {
      arguments.put((String) keysAndValues[i], keysAndValues[i + 1]);
    }
    return tools.call(CHAT, tool, arguments);
  }

  String listing(Conversation conversation) {
    return tools.call(conversation, "list_files", Map.of()).text();
  }

  static String refused(Code code, ThrowingCallable call) {
    SandboxException refusal = catchThrowableOfType(SandboxException.class, call);
    assertThat(refusal).isNotNull().extracting(SandboxException::code).isEqualTo(code);
    return refusal.getMessage();
  }
}
