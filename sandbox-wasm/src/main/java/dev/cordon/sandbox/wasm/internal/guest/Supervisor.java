package dev.cordon.sandbox.wasm.internal.guest;

import dev.cordon.sandbox.core.internal.Threads;
import dev.cordon.sandbox.core.internal.channel.Channel;
import dev.cordon.sandbox.core.internal.channel.ChannelStream;
import dev.cordon.sandbox.core.internal.channel.GuestChannel;
import dev.cordon.sandbox.core.internal.channel.Kind;
import dev.cordon.sandbox.core.internal.channel.Message;
import dev.cordon.sandbox.core.internal.time.Alarm;
import dev.cordon.sandbox.core.internal.time.Scheduler;
import java.io.DataInputStream;
import java.io.FileDescriptor;
import java.io.FileInputStream;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.time.Duration;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CountDownLatch;
import org.jspecify.annotations.Nullable;

/** The main class of a sandbox's JVM. It serves the channel, as supervisor.py does in Linux. */
public final class Supervisor implements Channel.Listener {
  // The application ends a session at its lifetime. This is for when it is stopped and cannot.
  private static final Duration GRACE = Duration.ofSeconds(30);

  private final GuestChannel channel = new GuestChannel(this);
  private final Message modules;
  private final Map<Integer, ChannelStream> pipes = new ConcurrentHashMap<>();
  private final Alarm lifetime = new Alarm(Scheduler.SYSTEM);
  private @Nullable Sandbox sandbox;

  private Supervisor(Message modules) {
    this.modules = modules;
  }

  public static void main(String[] args) throws InterruptedException {
    InputStream in = new FileInputStream(FileDescriptor.in);
    OutputStream out = new FileOutputStream(FileDescriptor.out);
    System.setOut(System.err);
    Message modules;
    try {
      modules = Message.readSized(new DataInputStream(in), Integer.MAX_VALUE);
    } catch (IOException gone) {
      return;
    }
    new Supervisor(modules).channel.start(in, out);
    new CountDownLatch(1).await();
  }

  private Sandbox sandbox() {
    return Objects.requireNonNull(sandbox);
  }

  @Override
  public void opened(ChannelStream stream, Message purpose) {
    switch (Kind.of(purpose)) {
      case PIPE -> {
        pipes.put(stream.id(), stream);
        Threads.whenDone(stream.closed(), () -> pipes.remove(stream.id()));
      }
      case RUN ->
          new Task(sandbox(), purpose, pipe(purpose, "stdin"), stream, pipe(purpose, "stderr"))
              .begin();
      case FILES -> Threads.POOL.execute(new FileWorker(sandbox().disk, stream)::serve);
      case SPARE ->
          Threads.POOL.execute(
              () -> {
                sandbox().modules.compileAll();
                System.gc();
                stream.note(Message.of(Kind.OK));
              });
      default -> stream.note(answer(purpose));
    }
  }

  private @Nullable ChannelStream pipe(Message request, String name) {
    return request.has(name) ? pipes.remove((int) request.count(name)) : null;
  }

  private Message answer(Message request) {
    Message ok = Message.of(Kind.OK);
    switch (Kind.of(request)) {
      case BOOT -> sandbox = new Sandbox(channel, request, new Modules(modules));
      case BIND -> note(request);
      case FUNCTIONS -> {
        sandbox().keepFiles(request);
        ok.with("listening", 1);
      }
      case STATUS -> sandbox().describe(ok);
      default -> throw request.unexpected();
    }
    return ok;
  }

  @Override
  public void note(Message note) {
    switch (Kind.of(note)) {
      case PING -> {
        channel.note(Message.of(Kind.PONG).with("nonce", note.bytes("nonce")));
        if (sandbox != null) {
          sandbox.reportUsage();
        }
      }
      case BIND -> {
        sandbox().bind(note);
        keepLifetime(note);
      }
      case LIFETIME -> keepLifetime(note);
      case ANSWER -> sandbox().network.answered(note);
      case SIGNAL -> sandbox().task(note).ifPresent(task -> task.signal(note.text("name")));
      case MARK -> sandbox().task(note).ifPresent(Task::mark);
      case INTERRUPT -> {
        // An interpreter starts nothing else, and cannot be stopped in a way that it survives.
        if (note.has("itself")) {
          sandbox().task(note).ifPresent(task -> task.signal("KILL"));
        }
      }
      // Addresses need no listeners here.
      case LISTEN -> {}
      default -> throw note.unexpected();
    }
  }

  private void keepLifetime(Message note) {
    if (note.has("lifetime")) {
      lifetime.set(
          GRACE.plusMillis(note.number("lifetime", Long.MIN_VALUE, Long.MAX_VALUE)),
          () -> broken(null));
    }
  }

  @Override
  public void broken(@Nullable Throwable fault) {
    if (fault != null) {
      System.err.println(fault);
    }
    Runtime.getRuntime().halt(fault == null ? 0 : 1);
  }
}
