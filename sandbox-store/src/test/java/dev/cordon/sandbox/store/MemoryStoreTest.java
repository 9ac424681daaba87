package dev.cordon.sandbox.store;

import dev.cordon.sandbox.core.Store;
import dev.cordon.sandbox.core.internal.store.MemoryStore;
import java.time.InstantSource;
import java.util.List;

class MemoryStoreTest extends StoreContract {
  private final MemoryStore memory = new MemoryStore(InstantSource.system());

  @Override
  Store connect() {
    return Store.of(memory, memory, List.of(KEY));
  }
}
