package dev.cordon.sandbox.gvisor.internal.trace;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.protobuf.CodedInputStream;
import com.google.protobuf.WireFormat;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;

/**
 * One protobuf message, by field number. There is no generated code, which would tie the
 * application to one major version of the protobuf library.
 */
final class Fields {
  private static final int HIGHEST = 8;

  private final byte[] data;
  private final long[] numbers = new long[HIGHEST + 1];
  // Triples of field, offset and length, so that nothing is copied until it is asked for.
  private int[] slices = new int[12];
  private int used;

  Fields(byte[] data, int offset, int length) throws IOException {
    this.data = data;
    CodedInputStream in = CodedInputStream.newInstance(data, offset, length);
    for (int tag = in.readTag(); tag != 0; tag = in.readTag()) {
      int field = WireFormat.getTagFieldNumber(tag);
      int type = WireFormat.getTagWireType(tag);
      if (field <= HIGHEST && type == WireFormat.WIRETYPE_VARINT) {
        numbers[field] = in.readInt64();
      } else if (field <= HIGHEST && type == WireFormat.WIRETYPE_LENGTH_DELIMITED) {
        int size = in.readRawVarint32();
        keep(field, offset + in.getTotalBytesRead(), size);
        in.skipRawBytes(size);
      } else {
        in.skipField(tag);
      }
    }
  }

  private void keep(int field, int offset, int length) {
    if (used == slices.length) {
      slices = Arrays.copyOf(slices, 2 * used);
    }
    slices[used++] = field;
    slices[used++] = offset;
    slices[used++] = length;
  }

  /** Returns whether a message or text is there, even an empty one. */
  boolean has(int field) {
    return find(field, 0) >= 0;
  }

  long number(int field) {
    return numbers[field];
  }

  Fields message(int field) throws IOException {
    int at = find(field, 0);
    return at < 0 ? new Fields(data, 0, 0) : new Fields(data, slices[at + 1], slices[at + 2]);
  }

  byte[] bytes(int field) {
    int at = find(field, 0);
    return at < 0
        ? new byte[0]
        : Arrays.copyOfRange(data, slices[at + 1], slices[at + 1] + slices[at + 2]);
  }

  String text(int field) {
    return new String(bytes(field), UTF_8);
  }

  List<String> texts(int field) {
    List<String> texts = new ArrayList<>();
    for (int at = find(field, 0); at >= 0; at = find(field, at + 3)) {
      texts.add(new String(data, slices[at + 1], slices[at + 2], UTF_8));
    }
    return texts;
  }

  private int find(int field, int from) {
    for (int at = from; at < used; at += 3) {
      if (slices[at] == field) {
        return at;
      }
    }
    return -1;
  }
}
