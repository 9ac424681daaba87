package dev.cordon.sandbox.e2b.internal;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.cordon.sandbox.SandboxException.Code;
import dev.cordon.sandbox.client.internal.Account;
import dev.cordon.sandbox.client.internal.Attempts;
import dev.cordon.sandbox.client.internal.Background;
import dev.cordon.sandbox.client.internal.Body;
import dev.cordon.sandbox.client.internal.Fault;
import dev.cordon.sandbox.client.internal.Json;
import dev.cordon.sandbox.client.internal.Reply;
import dev.cordon.sandbox.client.internal.Transport;
import java.io.IOException;
import java.io.InterruptedIOException;
import java.util.List;
import java.util.concurrent.Future;
import java.util.function.Supplier;
import okhttp3.Call;
import okhttp3.Credentials;
import okhttp3.HttpUrl;
import okhttp3.Request;
import okhttp3.Response;

/** The calls to the daemon in one sandbox, in the Connect protocol's JSON form. */
final class Envd {
  private static final String STREAM_TYPE = "application/connect+json";
  private static final String PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";

  private final Transport transport;
  private final Account account;
  private final HttpUrl url;
  private final String id;
  private final String token;

  Envd(Transport transport, Account account, HttpUrl url, String id, String token) {
    this.transport = transport;
    this.account = account;
    this.url = url;
    this.id = id;
    this.token = token;
  }

  /** Starts Python as root, and returns once it has a process id. */
  ProcessStream start(List<String> arguments) {
    ObjectNode start = Json.object().put("stdin", true);
    ObjectNode process = start.putObject("process").put("cmd", "python3").put("cwd", "/");
    arguments.forEach(process.putArray("args")::add);
    process.putObject("envs").put("PATH", PATH);
    byte[] message = ProcessStream.envelope(Json.bytes(start));
    return Attempts.ordinary(transport.timeout()).atMostOnce(() -> open(message));
  }

  private ProcessStream open(byte[] message) {
    // No Connect-Timeout-Ms: envd would kill the process then, and that cannot be extended.
    Call call =
        transport.prepare(
            request("Start")
                .header("Authorization", Credentials.basic("root", ""))
                .header(
                    "Keepalive-Ping-Interval",
                    String.valueOf(Math.max(1, transport.timeout().toSeconds() / 3)))
                .header("Accept-Encoding", "identity")
                .post(new Body(STREAM_TYPE, message)));
    // The call's own timeout would go on running for as long as the stream does.
    Future<?> deadline = Background.after(transport.timeout(), call::cancel);
    Response response = null;
    try {
      response = Transport.execute(call);
      if (response.code() != 200) {
        throw notStarted(Reply.read(response, account));
      }
      if (!String.valueOf(response.header("Content-Type")).startsWith(STREAM_TYPE)) {
        throw E2bProvider.E2B.nonsense("did not answer with a process stream");
      }
      ProcessStream stream = new ProcessStream(call, response, account);
      response = null;
      return stream;
    } catch (IOException e) {
      throw Transport.fault(
          call.request(), call.isCanceled() ? new InterruptedIOException() : e, account);
    } finally {
      deadline.cancel(false);
      if (response != null) {
        call.cancel();
        response.close();
      }
    }
  }

  private static Fault notStarted(Reply reply) {
    String doing = "start Python in the sandbox";
    return reply.status() == 401 || reply.status() == 403
        ? reply.refusal(
            doing, Code.START_FAILED, "Its envd must accept the sandbox's token and the user root.")
        : reply.fault(doing);
  }

  Call prepareInput(long pid, byte[] bytes) {
    ObjectNode input = Json.object();
    input.putObject("process").put("pid", pid);
    input.putObject("input").put("stdin", bytes);
    return transport.prepare(request("SendInput").post(Body.json(input)));
  }

  /**
   * Sends input, with a new call each time that it is known not to have arrived. E2B's proxies
   * answer 429 before they pass a request on, and envd itself never does.
   */
  void deliver(Supplier<Call> input) {
    Reply reply =
        Attempts.ordinary(transport.timeout())
            .atMostOncePatiently(
                () ->
                    transport
                        .exchange(input.get(), transport.timeout(), account)
                        .require("send input"));
    if (!reply.json().isObject()) {
      throw E2bProvider.E2B.nonsense("did not confirm the input");
    }
  }

  private Request.Builder request(String method) {
    return new Request.Builder()
        .url(url.newBuilder().addPathSegments("process.Process/" + method).build())
        .header("Connect-Protocol-Version", "1")
        .header("E2b-Sandbox-Id", id)
        .header("E2b-Sandbox-Port", String.valueOf(Addresses.ENVD_PORT))
        .header("X-Access-Token", token);
  }
}
