package dev.cordon.sandbox.wasm.internal.guest;

import dev.cordon.sandbox.core.internal.Threads;
import dev.cordon.sandbox.core.internal.channel.ChannelStream;
import dev.cordon.sandbox.core.internal.channel.GuestChannel;
import dev.cordon.sandbox.core.internal.channel.Kind;
import dev.cordon.sandbox.core.internal.channel.Message;
import dev.cordon.sandbox.internal.Host;
import java.io.IOException;
import java.io.InterruptedIOException;
import java.net.InetAddress;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.atomic.AtomicLong;

/** Asks the application's gateway for addresses and connections. This JVM opens no socket. */
final class Network {
  private final GuestChannel channel;
  private final AtomicLong lastQuestion = new AtomicLong();
  private final Map<Long, CompletableFuture<byte[]>> questions = new ConcurrentHashMap<>();

  Network(GuestChannel channel) {
    this.channel = channel;
  }

  synchronized ChannelStream open(Message purpose) throws InterruptedIOException {
    try {
      return channel.open(purpose);
    } catch (InterruptedException e) {
      throw Threads.interruptedIo();
    }
  }

  ChannelStream connect(Host host, int port) throws IOException {
    String address = host.isName() ? lookUp(host) : host.address().orElseThrow().getHostAddress();
    return open(Message.of(Kind.CONNECTION).with("address", address).with("port", port));
  }

  private String lookUp(Host name) throws IOException {
    long id = lastQuestion.incrementAndGet();
    CompletableFuture<byte[]> answer = new CompletableFuture<>();
    questions.put(id, answer);
    try {
      channel.note(Message.of(Kind.QUESTION).with("id", id).with("name", name.toString()));
      byte[] address = answer.get();
      if (address.length == 0) {
        throw new IOException("The sandbox was refused an address for " + name);
      }
      return InetAddress.getByAddress(address).getHostAddress();
    } catch (InterruptedException | ExecutionException e) {
      throw Threads.interruptedIo();
    } finally {
      questions.remove(id);
    }
  }

  void answered(Message note) {
    CompletableFuture<byte[]> answer = questions.get(note.count("id"));
    if (answer != null) {
      answer.complete(note.bytes("address"));
    }
  }
}
