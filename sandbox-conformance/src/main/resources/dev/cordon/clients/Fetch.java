import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.net.http.WebSocket;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.LinkedBlockingQueue;

/** Runs in a sandbox: fetches a URL, then exchanges messages on a WebSocket. */
final class Fetch implements WebSocket.Listener {
  private final BlockingQueue<String> messages = new LinkedBlockingQueue<>();
  private final StringBuilder partial = new StringBuilder();

  public static void main(String[] args) throws Exception {
    String token = "Bearer " + System.getenv("TOKEN");
    HttpClient client = HttpClient.newHttpClient();
    HttpRequest request =
        HttpRequest.newBuilder(URI.create(args[0])).header("Authorization", token).build();
    System.out.println(client.send(request, HttpResponse.BodyHandlers.ofString()).body());

    Fetch listener = new Fetch();
    WebSocket socket =
        client
            .newWebSocketBuilder()
            .header("Authorization", token)
            .buildAsync(URI.create(args[1]), listener)
            .get();
    System.out.println(listener.messages.take());
    socket.sendText("ping", true).get();
    System.out.println(listener.messages.take());
  }

  @Override
  public CompletionStage<?> onText(WebSocket socket, CharSequence text, boolean last) {
    partial.append(text);
    if (last) {
      messages.add(partial.toString());
      partial.setLength(0);
    }
    socket.request(1);
    return null;
  }
}
