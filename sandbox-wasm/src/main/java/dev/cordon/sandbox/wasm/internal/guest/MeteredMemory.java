package dev.cordon.sandbox.wasm.internal.guest;

import run.endive.runtime.ByteArrayMemory;
import run.endive.runtime.Instance;
import run.endive.runtime.Memory;
import run.endive.wasm.types.DataSegment;

/** A linear memory that pays before it grows. All else, bounds included, is the library's. */
@SuppressWarnings("removal")
record MeteredMemory(ByteArrayMemory memory, MemoryBudget.Account account) implements Memory {
  @Override
  public int grow(int more) {
    boolean fits =
        more >= 0
            && (long) pages() + more <= maximumPages()
            && account.take((long) more * PAGE_SIZE);
    return fits ? memory.grow(more) : -1;
  }

  @Override
  public Object lock(int at) {
    return memory;
  }

  @Override
  public int pages() {
    return memory.pages();
  }

  @Override
  public int initialPages() {
    return memory.initialPages();
  }

  @Override
  public int maximumPages() {
    return memory.maximumPages();
  }

  @Override
  public boolean shared() {
    return memory.shared();
  }

  @Override
  public void initialize(Instance instance, DataSegment[] segments) {
    memory.initialize(instance, segments);
  }

  @Override
  public void initialize(Instance instance, DataSegment[] segments, int index) {
    memory.initialize(instance, segments, index);
  }

  @Override
  public void initPassiveSegment(int segment, int to, int offset, int size) {
    memory.initPassiveSegment(segment, to, offset, size);
  }

  @Override
  public void drop(int segment) {
    memory.drop(segment);
  }

  @Override
  public void zero() {
    memory.zero();
  }

  @Override
  public void fill(byte value, int from, int to) {
    memory.fill(value, from, to);
  }

  @Override
  public void copy(int to, int from, int size) {
    memory.copy(to, from, size);
  }

  @Override
  public byte[] readBytes(int at, int size) {
    return memory.readBytes(at, size);
  }

  @Override
  public void write(int at, byte[] data, int offset, int size) {
    memory.write(at, data, offset, size);
  }

  @Override
  public byte read(int at) {
    return memory.read(at);
  }

  @Override
  public short readShort(int at) {
    return memory.readShort(at);
  }

  @Override
  public long readU16(int at) {
    return memory.readU16(at);
  }

  @Override
  public int readInt(int at) {
    return memory.readInt(at);
  }

  @Override
  public long readLong(int at) {
    return memory.readLong(at);
  }

  @Override
  public long readF32(int at) {
    return memory.readF32(at);
  }

  @Override
  public float readFloat(int at) {
    return memory.readFloat(at);
  }

  @Override
  public long readF64(int at) {
    return memory.readF64(at);
  }

  @Override
  public double readDouble(int at) {
    return memory.readDouble(at);
  }

  @Override
  public void writeByte(int at, byte value) {
    memory.writeByte(at, value);
  }

  @Override
  public void writeShort(int at, short value) {
    memory.writeShort(at, value);
  }

  @Override
  public void writeI32(int at, int value) {
    memory.writeI32(at, value);
  }

  @Override
  public void writeLong(int at, long value) {
    memory.writeLong(at, value);
  }

  @Override
  public void writeF32(int at, float value) {
    memory.writeF32(at, value);
  }

  @Override
  public void writeF64(int at, double value) {
    memory.writeF64(at, value);
  }

  @Override
  public int waitOn(int at, int expected, long timeout) {
    return memory.waitOn(at, expected, timeout);
  }

  @Override
  public int waitOn(int at, long expected, long timeout) {
    return memory.waitOn(at, expected, timeout);
  }

  @Override
  public int notify(int at, int most) {
    return memory.notify(at, most);
  }
}
