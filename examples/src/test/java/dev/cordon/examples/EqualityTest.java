package dev.cordon.examples;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.cordon.sandbox.AuditEvent;
import dev.cordon.sandbox.Ceiling;
import dev.cordon.sandbox.CodeOutput;
import dev.cordon.sandbox.CodeResult;
import dev.cordon.sandbox.Command;
import dev.cordon.sandbox.Credential;
import dev.cordon.sandbox.ExecResult;
import dev.cordon.sandbox.Identity;
import dev.cordon.sandbox.SandboxSpec;
import dev.cordon.sandbox.Secret;
import dev.cordon.sandbox.Selector;
import dev.cordon.sandbox.Snapshot;
import dev.cordon.sandbox.Snippet;
import dev.cordon.sandbox.core.Pool;
import dev.cordon.sandbox.core.Quota;
import dev.cordon.sandbox.core.UpstreamProxy;
import dev.cordon.sandbox.internal.ValueObject;
import dev.cordon.sandbox.tools.ToolResult;
import java.io.IOException;
import java.io.InputStream;
import java.lang.reflect.Field;
import java.lang.reflect.Modifier;
import java.lang.reflect.ParameterizedType;
import java.lang.reflect.Type;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import javax.crypto.spec.SecretKeySpec;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** Every public value of every module is equal by its content. */
class EqualityTest {
  /** Providers, backends, live handles and classes of static methods. */
  private static final String NOT_VALUES =
      "AwsKeys|AuditSinks|OAuth|PolicyFile|Sandboxes|Slf4jAuditSink|Boot|Docker|Gvisor|Images|E2b|Kubernetes"
          + "|SiemSink|Proof|SandboxTools|SandboxCodeExecutor|SandboxCodeEngine|SandboxToolProvider"
          + "|McpApprover|SandboxMcpServer|SandboxToolCallbacks|CordonAutoConfiguration|Call|FakeSandboxes"
          + "|AdkFunctions|LangChain4jFunctions|SpringAiFunctions|MicrometerTelemetry|Telemetry"
          + "|FakeSession|ManualClock|SandboxExtension|Script|Store|Stores|WorkspaceMark|Daytona"
          + "|SandboxImages|SandboxToolset|MicroVm|Wasm";

  static List<Class<?>> values() throws IOException, ClassNotFoundException {
    List<Class<?>> values = new ArrayList<>();
    Matcher module =
        Pattern.compile("<module>((integrations/)?sandbox-(?!bom)[^<]*)")
            .matcher(Files.readString(Path.of("../pom.xml")));
    while (module.find()) {
      Path root = Path.of("..", module.group(1), "src/main/java");
      try (Stream<Path> files = Files.walk(root)) {
        for (Path file : files.filter(Files::isRegularFile).toList()) {
          String name = root.relativize(file).toString().replace(".java", "").replace('/', '.');
          if (!name.matches(".*\\.(internal\\..*|" + NOT_VALUES + ")")
              && Files.readString(file).contains("\npublic final class ")) {
            values.add(Class.forName(name));
          }
        }
      }
    }
    assertThat(values).contains(SandboxSpec.class, Pool.class, ToolResult.class);
    return values;
  }

  @ParameterizedTest
  @MethodSource("values")
  void comparesEveryFieldByContent(Class<?> type) throws NoSuchMethodException {
    if (type == Selector.class) {
      assertThat(fields(type)).as("what its own equals compares").hasSize(1);
    } else {
      assertThat(type.getMethod("equals", Object.class).getDeclaringClass())
          .as("Extend ValueObject, or list the class among those that are not values")
          .isEqualTo(ValueObject.class);
    }
    assertComparable(type, false, new HashSet<>());
  }

  private static void assertComparable(Type type, boolean inValueObject, Set<Type> seen)
      throws NoSuchMethodException {
    if (type instanceof ParameterizedType generic) {
      assertComparable(generic.getRawType(), inValueObject, seen);
      for (Type argument : generic.getActualTypeArguments()) {
        assertComparable(argument, inValueObject, seen);
      }
    } else if (type == byte[].class || type == char[].class) {
      assertThat(inValueObject).as("a record compares an array by identity").isTrue();
    } else if (type instanceof Class<?> raw
        && raw != Object.class
        && !Modifier.isAbstract(raw.getModifiers())
        && seen.add(raw)) {
      assertThat(raw.getMethod("equals", Object.class).getDeclaringClass())
          .as("the equals of %s", raw)
          .isNotEqualTo(Object.class);
      if (raw.isRecord() || raw.getSuperclass() == ValueObject.class) {
        for (Field field : fields(raw)) {
          assertComparable(field.getGenericType(), !raw.isRecord(), seen);
        }
      }
    } else if (type instanceof Class<?> raw) {
      assertThat(raw.isArray()).as("%s is compared by identity", raw).isFalse();
    }
  }

  private static List<Field> fields(Class<?> type) {
    return Stream.of(type.getDeclaredFields())
        .filter(field -> !Modifier.isStatic(field.getModifiers()))
        .toList();
  }

  /** Each pair is made twice from one argument, and must differ from what the other one makes. */
  private static <T> void assertDependsOn(T one, T other, Function<T, Object> make) {
    assertThat(make.apply(one))
        .isEqualTo(make.apply(one))
        .hasSameHashCodeAs(make.apply(one))
        .isNotEqualTo(make.apply(other))
        .isNotEqualTo(one)
        .isNotEqualTo(null);
  }

  @Test
  void partsAreComparedAtAnyDepth() {
    Function<String, SandboxSpec> spec =
        secret ->
            SandboxSpec.builder()
                .agent("a")
                .allow("a.test")
                .credential(Credential.bearer("T", Secret.of(secret)).scope("a.test").build())
                .build();

    assertDependsOn("x", "y", spec::apply);
    assertDependsOn("x", "y", secret -> Pool.builder(1).like(spec.apply(secret)).build());
    assertDependsOn("a.test", "b.test", rule -> Ceiling.builder().secretFromEnv("V", rule).build());
    assertDependsOn(1, 2, most -> Quota.concurrentSessions(Selector.tenant("t"), most));
    Identity identity = spec.apply("x").identity();
    assertDependsOn(
        "x",
        "y",
        path ->
            AuditEvent.of(
                AuditEvent.Type.FILE_CALL, "s", identity, 1, Instant.EPOCH, Map.of("path", path)));
  }

  @Test
  void bytesAreComparedByContent() {
    assertDependsOn("x", "y", text -> Command.shell("cat").stdin(text).build());
    assertDependsOn("x", "y", text -> ExecResult.builder().stdout(text.getBytes(UTF_8)).build());
    assertDependsOn(
        "x",
        "y",
        text ->
            CodeResult.builder()
                .output(CodeOutput.of(Map.of("text/plain", text.getBytes(UTF_8))))
                .build());
  }

  @Test
  void callbacksAndStreamsAreComparedByIdentity() {
    record Listener() implements Consumer<String> {
      @Override
      public void accept(String text) {}
    }

    assertDependsOn(
        new Listener(), new Listener(), listener -> Snippet.python("1").onStdout(listener).build());
    assertDependsOn(
        InputStream.nullInputStream(),
        InputStream.nullInputStream(),
        in -> Command.shell("cat").stdin(in).build());
  }

  @Test
  void secretsAndKeysAreComparedButNotHashed() {
    Function<String, Object> snapshot =
        key -> Snapshot.at(Path.of("s"), new SecretKeySpec(key.repeat(16).getBytes(UTF_8), "AES"));
    Function<String, Object> proxy =
        password ->
            UpstreamProxy.builder(URI.create("http://proxy.test:1"))
                .login("u", Secret.of(password))
                .build();

    for (Function<String, Object> make :
        List.<Function<String, Object>>of(Secret::of, snapshot, proxy)) {
      assertDependsOn("x", "y", make);
      assertThat(make.apply("x")).hasSameHashCodeAs(make.apply("y"));
    }
    assertDependsOn(Instant.EPOCH, Instant.MAX, Secret.of("x")::expiringAt);
  }
}
