package dev.cordon.sandbox.testkit;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.cordon.sandbox.CodeError;
import dev.cordon.sandbox.CodeOutput;
import dev.cordon.sandbox.Limit;
import dev.cordon.sandbox.core.internal.engine.Forwarding;
import dev.cordon.sandbox.internal.Require;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Base64;
import java.util.List;
import java.util.Map;
import java.util.function.BiConsumer;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * What a command or a piece of code does when it is called.
 *
 * <pre>{@code
 * sandboxes.onCodeContaining("plot")
 *     .stdout("drawing\n")
 *     .delay(Duration.ofSeconds(2))
 *     .writeFile("summary.csv", "north,120\n")
 *     .chart();
 * sandboxes.onCommand("make").exit(2).then().stdout("built\n");
 * }</pre>
 *
 * <p>Steps happen in the order given. The ending comes after them all, wherever it is written: one
 * of {@link #exit}, {@link #raise}, {@link #hang}, {@link #crash}, {@link #runOutOfMemory} and
 * {@link #crashSandbox}, or else success. A script answers any number of calls.
 */
public final class Script {
  private static final byte[] ONE_PIXEL =
      Base64.getDecoder()
          .decode(
              "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNkYPhfDwAChwGA60e6kgAAAABJRU5ErkJggg==");

  private final Kind kind;
  private final List<Run.Step> steps = new ArrayList<>();
  private Run.@Nullable Step ending;
  private @Nullable Script next;
  private boolean ignoresDenials;
  private boolean used;

  Script(Kind kind) {
    this.kind = kind;
  }

  /** Prints to standard output. Listeners get each piece by itself, at its time. */
  public Script stdout(String text) {
    return stdout(text.getBytes(UTF_8));
  }

  /** Prints bytes to standard output. */
  public Script stdout(byte[] bytes) {
    byte[] copy = bytes.clone();
    return act(run -> run.print(run.stdout, copy));
  }

  /** Prints to standard error. */
  public Script stderr(String text) {
    byte[] bytes = text.getBytes(UTF_8);
    return act(run -> run.print(run.stderr, bytes));
  }

  /** Writes a file as UTF-8, as {@link #writeFile(String, byte[])} does. */
  public Script writeFile(String path, String content) {
    return writeFile(path, content.getBytes(UTF_8));
  }

  /**
   * Writes a file, relative to the working directory. If the disk is full or the folder is
   * read-only, the call fails there.
   */
  public Script writeFile(String path, byte[] content) {
    Require.path(path);
    byte[] copy = content.clone();
    return act(run -> run.write(path, copy));
  }

  /**
   * Tries a request against the session's policy of that moment, such as {@code "POST
   * https://api.example.com/v1/reports"} or {@code "tcp://db.example.com:5432"}. The defaults are
   * GET and https, and {@code wss://} or {@code ws://} asks for a WebSocket. A denial is reported
   * as a real one is, and the call fails there: a command with exit code 1, code with a {@code
   * ConnectionError}.
   *
   * <p>Further lines are headers, such as {@code "Range: bytes=0-9"}. In them and in the URL,
   * {@code $NAME} is the stand-in of that credential.
   */
  public Script request(String request) {
    return attempt(request, null);
  }

  /**
   * Like {@link #request(String)}, with the stand-in that the call found in the variable of this
   * name, put in its declared header, parameter or signature. If the session had no such grant when
   * the call began, the request goes without one.
   */
  public Script request(String request, String credentialName) {
    return attempt(request, Require.variableName(credentialName));
  }

  private Script attempt(String request, @Nullable String credential) {
    Request parsed = Request.parse(request);
    return act(run -> run.request(parsed, credential, ignoresDenials()));
  }

  /**
   * Calls a host function with a JSON object, and prints the result as a line of JSON. The call
   * meets the same schema, limits and audit as a real one. If it fails, the script fails there: a
   * command with exit code 1, code with a {@code HostFunctionError}.
   *
   * <p>The handler runs on the thread that plays the script.
   */
  public Script callFunction(String name, String arguments) {
    return callFunction(name, arguments, (result, next) -> next.stdout(result + "\n"));
  }

  /** Like {@link #callFunction(String, String)}, with the next steps worked out from the result. */
  public Script callFunction(String name, String arguments, BiConsumer<String, Script> onResult) {
    Require.given(name, "A function's name");
    Require.given(onResult, "A function");
    byte[] json = Require.given(arguments, "The arguments").getBytes(UTF_8);
    return add(
        run ->
            new FunctionStep(
                    run,
                    name,
                    json,
                    ignoresDenials(),
                    result -> {
                      Script reply = new Script(kind);
                      onResult.accept(result, reply);
                      run.insert(reply.take());
                    })
                .begin());
  }

  /**
   * Goes on after each denied request or failed function, as a program that catches the error does.
   */
  public synchronized Script ignoreDenials() {
    ignoresDenials = true;
    return this;
  }

  private synchronized boolean ignoresDenials() {
    return ignoresDenials;
  }

  /**
   * Takes this long. A caller that waits for it moves the provider's clock there, so the test does
   * not wait. Timeouts and expiries that fall on the way take effect.
   */
  public Script delay(Duration time) {
    Require.positive(time, "A delay");
    return add(run -> run.pause(time, true));
  }

  /**
   * Takes this long, and blocks its caller until another thread advances the clock, interrupts it
   * or ends the session. Use it to test what happens while a call is under way.
   */
  public Script block(Duration time) {
    Require.positive(time, "The time to block");
    return add(run -> run.pause(time, false));
  }

  /**
   * Puts a server of the test's own, on this port of 127.0.0.1, behind a port of the sandbox. From
   * then on, forwarding the sandbox's port gives that server's address.
   */
  public Script listen(int sandboxPort, int standInPort) {
    Forwarding.requirePorts(sandboxPort, standInPort);
    return act(run -> run.sandbox.ports.standIns.put(sandboxPort, standInPort));
  }

  /** Waits until the process's input is closed. For commands. */
  public Script awaitInput() {
    return only(Kind.COMMAND, "awaitInput").add(Run::awaitInput);
  }

  /** Gives the value of the last expression, as plain text. For code. */
  public Script value(String text) {
    Require.given(text, "A value");
    return only(Kind.CODE, "value")
        .act(
            run ->
                ((CodeRun) run)
                    .show("value", CodeOutput.of(Map.of("text/plain", text.getBytes(UTF_8)))));
  }

  /** Displays a chart that is a PNG of one pixel. For code. */
  public Script chart() {
    return chart(ONE_PIXEL);
  }

  /** Displays this PNG. For code. */
  public Script chart(byte[] png) {
    return only(Kind.CODE, "chart").display(CodeOutput.of(Map.of("image/png", png)));
  }

  /** Displays anything else, such as a table in HTML. For code. */
  public Script display(CodeOutput output) {
    Require.given(output, "An output");
    return only(Kind.CODE, "display").act(run -> ((CodeRun) run).show("display", output));
  }

  /**
   * Works out the next steps when the call gets here, by adding them to an empty script. If the
   * function throws, the test fails.
   *
   * <pre>{@code
   * sandboxes.onCommand("cat in").answer((call, reply) -> reply.stdout(call.session().file("in")));
   * }</pre>
   */
  public Script answer(BiConsumer<Call, Script> function) {
    Require.given(function, "A function");
    return act(
        run -> {
          Script reply = new Script(kind);
          function.accept(run.call, reply);
          run.insert(reply.take());
        });
  }

  /** Ends with this exit code. For commands. */
  public Script exit(int code) {
    Require.that(code >= 0 && code <= 255, "An exit code is from 0 to 255, not " + code + ".");
    return only(Kind.COMMAND, "exit").endWith(Exit.exited(code));
  }

  /** Ends with an error, such as {@code raise("KeyError", "'region'")}. For code. */
  public Script raise(String name, String message) {
    return raise(CodeError.of(name, message, ""));
  }

  /** Ends with an error that has a traceback. For code. */
  public Script raise(CodeError error) {
    return only(Kind.CODE, "raise").endWith(Exit.raised(Require.given(error, "An error"), null));
  }

  /**
   * Never ends by itself. A caller that waits moves the clock to the timeout. A background process
   * with no timeout runs until it is killed or its session ends, as a server does.
   */
  public Script hang() {
    return end(run -> run.pause(null, true));
  }

  /** Dies of a segmentation fault. Code takes its interpreter with it, and the state is lost. */
  public Script crash() {
    return endWith(Exit.killed(11, null));
  }

  /** Is killed at the memory limit. Code loses its state, and the session lives on. */
  public Script runOutOfMemory() {
    return endWith(Exit.killed(9, Limit.MEMORY));
  }

  /** Ends with the death of the whole sandbox. */
  public Script crashSandbox() {
    return end(step(run -> run.call.session().crash()));
  }

  /** Starts the script of the next matching call. The last one answers all later calls. */
  public synchronized Script then() {
    Require.that(next == null, "This script has a next one already. Call then() on that.");
    next = new Script(kind);
    return next;
  }

  /** Returns the steps for one call. */
  synchronized List<Run.Step> take() {
    if (used && next != null) {
      return next.take();
    }
    used = true;
    return Stream.concat(steps.stream(), Stream.ofNullable(ending)).toList();
  }

  private Script only(Kind needed, String method) {
    Require.that(
        kind == needed,
        method
            + "() is for scripts that start with "
            + needed.method
            + ", not "
            + kind.method
            + ".");
    return this;
  }

  private static Run.Step step(Consumer<Run> action) {
    return run -> {
      action.accept(run);
      return true;
    };
  }

  private Script act(Consumer<Run> action) {
    return add(step(action));
  }

  private synchronized Script add(Run.Step step) {
    steps.add(step);
    return this;
  }

  private Script endWith(Exit exit) {
    return end(step(run -> run.conclude(exit)));
  }

  private synchronized Script end(Run.Step step) {
    Require.that(
        ending == null, "This script has an ending already. Call then() to script the next call.");
    ending = step;
    return this;
  }
}
