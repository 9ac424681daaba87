package dev.cordon.sandbox.store.internal;

import dev.cordon.sandbox.core.internal.store.Blobs;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.nio.file.NoSuchFileException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Base64;
import java.util.List;
import java.util.Set;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import java.util.zip.CRC32;
import software.amazon.awssdk.awscore.AwsRequestOverrideConfiguration;
import software.amazon.awssdk.core.exception.SdkException;
import software.amazon.awssdk.core.sync.RequestBody;
import software.amazon.awssdk.services.s3.S3Client;
import software.amazon.awssdk.services.s3.model.DeleteObjectsResponse;
import software.amazon.awssdk.services.s3.model.ListObjectVersionsResponse;
import software.amazon.awssdk.services.s3.model.NoSuchKeyException;
import software.amazon.awssdk.services.s3.model.ObjectIdentifier;
import software.amazon.awssdk.services.s3.model.PutObjectRequest;
import software.amazon.awssdk.services.s3.model.S3Exception;

/** Blobs as objects. In a bucket that keeps versions, deleting one removes all of them. */
final class S3Blobs implements Blobs {
  private interface Call<T> {
    T on(S3Client s3) throws IOException;
  }

  private static final AwsRequestOverrideConfiguration BOUNDED =
      AwsRequestOverrideConfiguration.builder().apiCallTimeout(Duration.ofMinutes(1)).build();
  private static final int BATCH = 1000;
  private static final int PAST_THE_END = 416;
  private static final Set<Integer> NOT_TOLD = Set.of(403, 405, 501);

  private final Supplier<S3Client> client;
  private final String bucket;
  private final String prefix;

  S3Blobs(Supplier<S3Client> client, String bucket, String prefix) {
    this.client = client;
    this.bucket = bucket;
    this.prefix = prefix;
  }

  private String pathOf(String folder) {
    return prefix + "/" + Names.checked(folder) + "/";
  }

  private <T> T call(Call<T> call) throws IOException {
    try {
      return call.on(client.get());
    } catch (SdkException | UncheckedIOException | IllegalStateException e) {
      throw new IOException("S3 failed: " + e.getMessage(), e);
    }
  }

  @Override
  public void put(String folder, String name, byte[] content, int length) throws IOException {
    String key = pathOf(folder) + Names.checked(name);
    RequestBody body =
        RequestBody.fromContentProvider(
            () -> new ByteArrayInputStream(content, 0, length), length, "application/octet-stream");
    // Left to itself, the SDK sends the checksum in a trailer, which not every server can read.
    CRC32 crc = new CRC32();
    crc.update(content, 0, length);
    byte[] checksum = ByteBuffer.allocate(4).putInt((int) crc.getValue()).array();
    PutObjectRequest request =
        PutObjectRequest.builder()
            .bucket(bucket)
            .key(key)
            .checksumCRC32(Base64.getEncoder().encodeToString(checksum))
            .overrideConfiguration(BOUNDED)
            .build();
    call(s3 -> s3.putObject(request, body));
  }

  @Override
  public byte[] read(String folder, String name, int offset, int length) throws IOException {
    String key = pathOf(folder) + Names.checked(name);
    // HTTP has no empty range.
    String range = "bytes=" + offset + "-" + ((long) offset + Math.max(length, 1) - 1);
    return call(
        s3 -> {
          try {
            byte[] bytes =
                s3.getObjectAsBytes(
                        get ->
                            get.bucket(bucket).key(key).range(range).overrideConfiguration(BOUNDED))
                    .asByteArrayUnsafe();
            return length == 0 ? new byte[0] : bytes;
          } catch (NoSuchKeyException e) {
            throw new NoSuchFileException("s3://" + bucket + "/" + key);
          } catch (S3Exception e) {
            if (e.statusCode() == PAST_THE_END) {
              return new byte[0];
            }
            throw e;
          }
        });
  }

  @Override
  public List<String> names(String folder) throws IOException {
    String path = pathOf(folder);
    return call(
        s3 ->
            s3
                .listObjectsV2Paginator(
                    list -> list.bucket(bucket).prefix(path).overrideConfiguration(BOUNDED))
                .contents()
                .stream()
                .map(object -> object.key().substring(path.length()))
                .filter(name -> !name.isEmpty() && !name.contains("/"))
                .toList());
  }

  @Override
  public void delete(String folder, List<String> names) throws IOException {
    if (names.isEmpty()) {
      return;
    }
    String path = pathOf(folder);
    Set<String> keys = names.stream().map(name -> path + name).collect(Collectors.toSet());
    List<ObjectIdentifier> latest =
        keys.stream().map(key -> ObjectIdentifier.builder().key(key).build()).toList();
    // A plain delete would hide the versions from names(), so it comes only if none are known of.
    if (call(this::keepsVersions) || call(s3 -> remove(s3, latest))) {
      call(s3 -> remove(s3, versions(s3, path, keys)));
    }
  }

  private boolean keepsVersions(S3Client s3) {
    try {
      return s3.getBucketVersioning(get -> get.bucket(bucket).overrideConfiguration(BOUNDED))
              .status()
          != null;
    } catch (S3Exception e) {
      if (NOT_TOLD.contains(e.statusCode())) {
        return false;
      }
      throw e;
    }
  }

  private List<ObjectIdentifier> versions(S3Client s3, String path, Set<String> keys) {
    List<ObjectIdentifier> all = new ArrayList<>();
    for (ListObjectVersionsResponse page :
        s3.listObjectVersionsPaginator(
            list -> list.bucket(bucket).prefix(path).overrideConfiguration(BOUNDED))) {
      page.versions().forEach(each -> all.add(version(each.key(), each.versionId())));
      page.deleteMarkers().forEach(each -> all.add(version(each.key(), each.versionId())));
    }
    all.removeIf(each -> !keys.contains(each.key()));
    return all;
  }

  private static ObjectIdentifier version(String key, String id) {
    return ObjectIdentifier.builder().key(key).versionId(id).build();
  }

  /** Says whether the bucket only marked something as deleted. */
  private boolean remove(S3Client s3, List<ObjectIdentifier> objects) throws IOException {
    boolean marked = false;
    for (int from = 0; from < objects.size(); from += BATCH) {
      List<ObjectIdentifier> batch = objects.subList(from, Math.min(from + BATCH, objects.size()));
      DeleteObjectsResponse done =
          s3.deleteObjects(
              all ->
                  all.bucket(bucket)
                      .delete(delete -> delete.objects(batch))
                      .overrideConfiguration(BOUNDED));
      if (!done.errors().isEmpty()) {
        throw new IOException("S3 did not delete all: " + done.errors().get(0));
      }
      marked |= done.deleted().stream().anyMatch(each -> Boolean.TRUE.equals(each.deleteMarker()));
    }
    return marked;
  }
}
