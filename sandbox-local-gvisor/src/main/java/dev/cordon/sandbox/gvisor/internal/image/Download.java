package dev.cordon.sandbox.gvisor.internal.image;

import dev.cordon.sandbox.core.internal.BulkInput;
import dev.cordon.sandbox.core.internal.Threads;
import dev.cordon.sandbox.internal.Text;
import java.io.IOException;
import java.net.http.HttpClient;
import java.net.http.HttpHeaders;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.net.http.HttpTimeoutException;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.Flow;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;

/**
 * One HTTP response. The JDK's own body stream has no timeout, and in Java 17 ignores interrupts,
 * so a registry that stalls would hold an open for ever.
 */
final class Download extends BulkInput implements Flow.Subscriber<List<ByteBuffer>> {
  private static final Duration LONGEST_SILENCE = Duration.ofSeconds(60);

  private final Patience patience;
  private final CompletableFuture<HttpResponse.ResponseInfo> head = new CompletableFuture<>();
  private final CompletableFuture<Flow.Subscription> subscription = new CompletableFuture<>();
  private final CompletableFuture<HttpResponse<Void>> exchange;
  private final BlockingQueue<Optional<List<ByteBuffer>>> arrived = new LinkedBlockingQueue<>();
  private final Deque<ByteBuffer> unread = new ArrayDeque<>();
  private boolean ended;

  private Download(HttpClient client, HttpRequest request, Patience patience) {
    this.patience = patience;
    exchange =
        client.sendAsync(
            request,
            info -> {
              head.complete(info);
              return HttpResponse.BodySubscribers.fromSubscriber(this);
            });
    Threads.whenDone(exchange, () -> arrived.add(Optional.empty()));
  }

  /** Sends a request, and returns once the response's head is there. */
  static Download start(HttpClient client, HttpRequest request, Patience patience)
      throws IOException {
    Download download = new Download(client, request, patience);
    try {
      CompletableFuture<?> answered = CompletableFuture.anyOf(download.head, download.exchange);
      long start = System.nanoTime();
      while (!Threads.settle(answered, Duration.ofMillis(Patience.POLL_MILLIS))) {
        download.keepWaiting(start);
      }
      if (!download.head.isDone()) {
        download.throwFailure();
      }
      return download;
    } catch (IOException | RuntimeException e) {
      download.close();
      throw e;
    }
  }

  int status() {
    return head.join().statusCode();
  }

  HttpHeaders headers() {
    return head.join().headers();
  }

  @Override
  protected int fill(byte[] buffer, int offset, int length) throws IOException {
    long start = System.nanoTime();
    while (unread.isEmpty() && !ended) {
      keepWaiting(start);
      receive();
    }
    if (unread.isEmpty()) {
      throwFailure();
      return -1;
    }
    int count = Math.min(length, unread.getFirst().remaining());
    if (!unread.getFirst().get(buffer, offset, count).hasRemaining()) {
      unread.removeFirst();
    }
    return count;
  }

  private void receive() {
    try {
      Optional<List<ByteBuffer>> next = arrived.poll(Patience.POLL_MILLIS, TimeUnit.MILLISECONDS);
      if (next != null && next.isPresent()) {
        next.get().stream().filter(ByteBuffer::hasRemaining).forEach(unread::add);
        subscription.join().request(1);
      } else if (next != null) {
        ended = true;
      }
    } catch (InterruptedException e) {
      throw Threads.interrupted("getting an image");
    }
  }

  private void keepWaiting(long since) throws IOException {
    patience.check();
    if (System.nanoTime() - since > LONGEST_SILENCE.toNanos()) {
      throw new HttpTimeoutException("no answer for " + Text.duration(LONGEST_SILENCE));
    }
  }

  private void throwFailure() throws IOException {
    try {
      exchange.join();
    } catch (CompletionException e) {
      throw e.getCause() instanceof IOException failure ? failure : new IOException(e.getCause());
    }
  }

  @Override
  public void close() {
    if (!exchange.isDone()) {
      Threads.whenDone(subscription, () -> subscription.join().cancel());
      exchange.cancel(true);
    }
  }

  @Override
  public void onSubscribe(Flow.Subscription given) {
    subscription.complete(given);
    given.request(8);
  }

  @Override
  public void onNext(List<ByteBuffer> buffers) {
    arrived.add(Optional.of(buffers));
  }

  // The exchange tells of the end, whichever way it comes.
  @Override
  public void onError(Throwable failure) {}

  @Override
  public void onComplete() {}
}
