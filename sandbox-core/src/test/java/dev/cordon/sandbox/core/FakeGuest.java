package dev.cordon.sandbox.core;

import dev.cordon.sandbox.Capabilities;
import dev.cordon.sandbox.Mount;
import dev.cordon.sandbox.core.internal.backend.ConfiningDriver;
import dev.cordon.sandbox.core.internal.backend.Traced;
import dev.cordon.sandbox.core.internal.channel.FrameType;
import dev.cordon.sandbox.core.internal.channel.Message;
import dev.cordon.sandbox.core.spi.Boot;
import dev.cordon.sandbox.core.spi.Remains;
import java.io.DataInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.nio.channels.Channels;
import java.nio.channels.Pipe;
import java.util.List;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.atomic.AtomicInteger;

/** A guest that opens honestly and then sends whatever a test tells it to, over real pipes. */
class FakeGuest implements ConfiningDriver, ConfiningDriver.Confined, Traced {
  record Opened(int stream, Message purpose) {}

  final AtomicInteger destroyed = new AtomicInteger();
  private final BlockingQueue<Opened> opened = new LinkedBlockingQueue<>();
  private final Pipe toJvm = pipe();
  private final Pipe toGuest = pipe();
  private final OutputStream out = Channels.newOutputStream(toJvm.sink());
  private final Thread reader = new Thread(this::read);
  private volatile boolean deaf;
  volatile Monitor events;
  volatile Boot boot;

  private static Pipe pipe() {
    try {
      return Pipe.open();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  private void read() {
    try {
      DataInputStream in = new DataInputStream(Channels.newInputStream(toGuest.source()));
      in.readNBytes(in.readInt());
      while (!deaf) {
        int length = in.readInt();
        int type = in.readByte();
        int stream = in.readInt();
        byte[] payload = in.readNBytes(length);
        if (type == 1) {
          opened(stream, Message.decode(payload, length));
        } else if (type == 5) {
          noted(Message.decode(payload, length));
        }
      }
    } catch (IOException e) {
      // The JVM has closed the channel.
    }
  }

  void opened(int stream, Message purpose) {
    if (purpose.kind().matches("boot|bind")) {
      send(FrameType.NOTE.frame(stream, Message.of("ok").encode()));
    } else {
      opened.add(new Opened(stream, purpose));
    }
  }

  void noted(Message note) {}

  Opened awaitOpen(String kind) throws InterruptedException {
    Opened next = opened.take();
    return next.purpose.kind().equals(kind) ? next : awaitOpen(kind);
  }

  /** Returns false once the JVM has stopped listening. */
  synchronized boolean send(byte[] bytes) {
    try {
      out.write(bytes);
      return true;
    } catch (IOException e) {
      return false;
    }
  }

  void stopReading() {
    deaf = true;
  }

  void hangUp() throws IOException {
    toJvm.sink().close();
  }

  @Override
  public Capabilities capabilities() {
    return Capabilities.builder(
            "fake", Capabilities.Isolation.SHARED_KERNEL, Capabilities.Enforcement.WATCHDOG)
        .build();
  }

  @Override
  public Confined boot(Boot boot, List<Mount> mounts, Monitor events) {
    this.events = events;
    this.boot = boot;
    reader.setDaemon(true);
    reader.start();
    return this;
  }

  @Override
  public InputStream output() {
    return Channels.newInputStream(toJvm.source());
  }

  @Override
  public OutputStream input() {
    return Channels.newOutputStream(toGuest.sink());
  }

  @Override
  public void catchUp() {}

  @Override
  public void finishTrace() {}

  @Override
  public void arm() {}

  @Override
  public Remains destroy() {
    destroyed.incrementAndGet();
    try {
      hangUp();
      toGuest.source().close();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    return Remains.none();
  }
}
