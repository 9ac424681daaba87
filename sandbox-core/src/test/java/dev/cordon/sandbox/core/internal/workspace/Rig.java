package dev.cordon.sandbox.core.internal.workspace;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowableOfType;

import dev.cordon.sandbox.Capabilities;
import dev.cordon.sandbox.SandboxException;
import dev.cordon.sandbox.SandboxException.Code;
import dev.cordon.sandbox.SandboxSpec;
import dev.cordon.sandbox.Workspace;
import dev.cordon.sandbox.WorkspaceId;
import dev.cordon.sandbox.core.Store;
import dev.cordon.sandbox.core.internal.HeapBudget;
import dev.cordon.sandbox.core.internal.audit.Keys;
import dev.cordon.sandbox.core.internal.engine.Lifecycle;
import dev.cordon.sandbox.core.internal.engine.Platform;
import dev.cordon.sandbox.core.internal.observe.Observations;
import dev.cordon.sandbox.core.internal.observe.SessionObserver;
import dev.cordon.sandbox.core.internal.store.MemoryStore;
import dev.cordon.sandbox.core.internal.store.Replica;
import dev.cordon.sandbox.core.internal.time.ManualScheduler;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Random;
import java.util.TreeMap;
import java.util.function.BooleanSupplier;
import javax.crypto.SecretKey;
import javax.crypto.spec.SecretKeySpec;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.junit.jupiter.api.AfterEach;

/** Replicas on one store, whose sessions are a {@link MapTree} each, and whose store can fail. */
abstract class Rig {
  static final WorkspaceId ID = WorkspaceId.of("chat");
  static final SecretKey KEY = key(1);

  final ManualScheduler clock = new ManualScheduler(Instant.parse("2026-03-04T05:00:00Z"));
  final Watched store = new Watched();
  final List<String> managed = new ArrayList<>();
  private final List<Replica> replicas = new ArrayList<>();

  interface Hook {
    void run(String call) throws IOException;
  }

  final class Watched extends MemoryStore {
    Hook before = call -> {};
    Hook after = call -> {};
    long bytesPut;
    long bytesRead;

    Watched() {
      super(clock);
    }

    @Override
    public Optional<Entry> read(String key) throws IOException {
      before.run("head");
      return super.read(key);
    }

    @Override
    public byte[] read(String folder, String name, int offset, int length) throws IOException {
      bytesRead += length;
      return super.read(folder, name, offset, length);
    }

    @Override
    public synchronized boolean write(String key, String revision, byte[] value)
        throws IOException {
      before.run("write");
      boolean written = super.write(key, revision, value);
      after.run("write");
      return written;
    }

    @Override
    public void put(String folder, String name, byte[] content, int length) throws IOException {
      before.run("put");
      bytesPut += length;
      super.put(folder, name, content, length);
      after.run("put");
    }

    @Override
    public List<String> names(String folder) throws IOException {
      before.run("names");
      return super.names(folder);
    }

    @Override
    public void delete(String folder, List<String> names) throws IOException {
      before.run("delete");
      super.delete(folder, names);
    }

    Map<String, byte[]> blobs() throws IOException {
      Map<String, byte[]> all = new TreeMap<>();
      for (String name : super.names(Head.nameOf(ID))) {
        all.put(name, super.read(Head.nameOf(ID), name, 0, Integer.MAX_VALUE));
      }
      return all;
    }

    long size() throws IOException {
      return blobs().values().stream().mapToLong(blob -> blob.length).sum();
    }
  }

  final class Session implements Hold.Owner {
    final MapTree tree = new MapTree();
    final Lifecycle lifecycle = new Lifecycle(Platform.SYSTEM);
    final Replica replica;
    final LastingWorkspace workspace;
    boolean lost;

    Session(Workspace settings, SecretKey... keys) {
      replica = replica(keys);
      Hold hold = holds(replica).take(ID, settings.waitingUpTo(Duration.ZERO), () -> {});
      workspace =
          new LastingWorkspace(
              hold,
              false,
              SandboxSpec.builder().agent("test").build(),
              Capabilities.builder(
                      "test",
                      Capabilities.Isolation.USER_SPACE_KERNEL,
                      Capabilities.Enforcement.WATCHDOG)
                  .build(),
              lifecycle,
              (type, details) -> {},
              new SessionObserver(
                  Observations.NONE,
                  "test",
                  SandboxSpec.builder().agent("test").build().identity(),
                  Platform.SYSTEM.scheduler()),
              new HeapBudget(64 << 20));
      try {
        workspace.restore(tree);
        workspace.opened(this);
      } catch (SandboxException e) {
        hold.giveBack();
        throw e;
      }
    }

    Session save() {
      workspace.save();
      return this;
    }

    Session close() {
      workspace.saveAtTheEnd();
      assertThat(workspace.release()).isEmpty();
      return this;
    }

    @Override
    public void handOver(BooleanSupplier stillWanted) {}

    @Override
    public void lost() {
      lost = true;
    }
  }

  static SecretKey key(int seed) {
    return new SecretKeySpec(noise(seed, 32), "AES");
  }

  static byte[] noise(int seed, int length) {
    byte[] bytes = new byte[length];
    new Random(seed).nextBytes(bytes);
    return bytes;
  }

  private Replica replica(SecretKey... keys) {
    Replica replica = new Replica(Store.of(store, store, List.of(keys)).settings(), clock);
    replicas.add(replica);
    return replica;
  }

  private Holds holds(Replica replica) {
    return new Holds(
        replica, clock, (id, details) -> managed.add(details.texts().get(Keys.OPERATION)));
  }

  Catalog catalog(SecretKey... keys) {
    return holds(replica(keys)).catalog();
  }

  Session open() {
    return open(KEY);
  }

  Session open(SecretKey... keys) {
    return new Session(Workspace.named(ID.name()), keys);
  }

  /** Ends every lease, as if each JVM had died or frozen. */
  @AfterEach
  final void lapse() {
    replicas.forEach(Replica::leave);
  }

  static String refused(Code code, ThrowingCallable call) {
    SandboxException refusal = catchThrowableOfType(SandboxException.class, call);
    assertThat(refusal).isNotNull().extracting(SandboxException::code).isEqualTo(code);
    return refusal.getMessage();
  }
}
