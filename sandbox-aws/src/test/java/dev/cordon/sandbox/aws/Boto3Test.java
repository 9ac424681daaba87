package dev.cordon.sandbox.aws;

import static java.time.Duration.ofMinutes;
import static org.assertj.core.api.Assertions.assertThat;

import dev.cordon.sandbox.AuditEvent;
import dev.cordon.sandbox.CodeResult;
import dev.cordon.sandbox.Credential;
import dev.cordon.sandbox.Denial;
import dev.cordon.sandbox.Denial.Reason;
import dev.cordon.sandbox.Limits;
import dev.cordon.sandbox.Mount;
import dev.cordon.sandbox.SandboxSession;
import dev.cordon.sandbox.SandboxSpec;
import dev.cordon.sandbox.Secret;
import dev.cordon.sandbox.conformance.internal.Availability;
import dev.cordon.sandbox.conformance.internal.Probes;
import dev.cordon.sandbox.conformance.internal.S3Server;
import dev.cordon.sandbox.core.Sandboxes;
import dev.cordon.sandbox.gvisor.Gvisor;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** boto3 in a real sandbox, with stand-in keys, against a server that checks signatures. */
@Tag("s3")
class Boto3Test {
  private static final Secret KEYS = Secret.of(S3Server.KEY_ID + ":" + S3Server.KEY);
  private static final List<AuditEvent> EVENTS = new CopyOnWriteArrayList<>();
  private static S3Server server;
  private static Sandboxes sandboxes;
  private static SandboxSession session;
  private static String endpoint;

  @BeforeAll
  static void start(@TempDir Path folder) throws IOException {
    Availability.require(Sandboxes.builder(Gvisor.local()).build());
    server = new S3Server(folder);
    endpoint = "https://s3.example.com:" + server.tls.port();
    sandboxes = Sandboxes.builder(Gvisor.local()).audit(EVENTS::add).build();
    session =
        sandboxes.open(
            SandboxSpec.builder()
                .agent("test")
                .host("s3.example.com", "127.0.0.1")
                .trust(server.authority.certificate())
                .mount(Mount.readOnly(S3Server.TOOLS.resolve("python"), "/boto"))
                .limits(Limits.builder().commandTimeout(ofMinutes(4)).cpus(2).build())
                .build());
    grant(KEYS, endpoint);
    run(
        """
        import sys, os, io, gzip, urllib.request
        sys.path.append("/boto")
        os.environ["AWS_EC2_METADATA_DISABLED"] = "true"
        import boto3, botocore.config
        from boto3.s3.transfer import TransferConfig
        def client(url):
            once = botocore.config.Config(retries={"total_max_attempts": 1}, read_timeout=200)
            return boto3.Session().client("s3", endpoint_url=url, config=once)
        s3 = client("%s")
        for bucket in "work", "private":
            s3.create_bucket(Bucket=bucket)
        s3.put_object(Bucket="private", Key="salaries", Body=b"hidden")
        """
            .formatted(endpoint));
  }

  @AfterAll
  static void stop() throws IOException {
    try (S3Server closed = server;
        Sandboxes ended = sandboxes) {
      if (session != null) {
        for (String real : List.of(S3Server.KEY, S3Server.KEY_ID)) {
          assertThat(session.exec(Probes.machine("search").stdin(real).build()).stdout()).isEmpty();
          assertThat(EVENTS.toString()).doesNotContain(real);
        }
      }
    }
  }

  private static void grant(Secret keys, String... scope) {
    session.grant(Credential.aws("S3", "s3", keys).scope(scope).build());
  }

  private static String run(String code) {
    CodeResult result = session.runCode(code);
    assertThat(result.succeeded() && result.denials().isEmpty())
        .as("%s %s", result, result.error())
        .isTrue();
    assertThat(result.stdout()).doesNotContain(S3Server.KEY, S3Server.KEY_ID);
    return result.stdout();
  }

  private static String denied(String code, Reason reason) {
    CodeResult result = session.runCode(code);
    assertThat(result.succeeded()).isFalse();
    assertThat(result.denials()).as("%s", result).map(Denial::reason).containsExactly(reason);
    return result.denials().get(0).message();
  }

  @ParameterizedTest
  @ValueSource(booleans = {true, false})
  void objectsGoUpAndComeBackWholeInPartsAndInRanges(boolean tls) {
    // Over TLS boto3 streams with a trailing checksum, and without it declares the body's hash.
    String url = tls ? endpoint : "http://s3.example.com:" + server.plain.port();
    grant(KEYS, url + "/work");

    assertThat(
            run(
                """
                s3 = client("%s")
                data = os.urandom(11 << 20)
                parts = TransferConfig(multipart_threshold=5 << 20, multipart_chunksize=5 << 20)
                s3.upload_fileobj(io.BytesIO(data), "work", "big", Config=parts)
                back = io.BytesIO()
                s3.download_fileobj("work", "big", back, Config=parts)
                print(back.getvalue() == data, s3.head_object(Bucket="work", Key="big")["ETag"][-3:])

                key = "a b/ü+~=&?(1).txt"
                s3.put_object(Bucket="work", Key=key, Body=b"0123456789", Metadata={"by": "a  b"})
                print(s3.get_object(Bucket="work", Key=key, Range="bytes=2-4")["Body"].read())
                print([o["Key"] for o in s3.list_objects_v2(Bucket="work", Prefix="a b/")["Contents"]] == [key])
                s3.copy_object(Bucket="work", Key="copy", CopySource={"Bucket": "work", "Key": key})
                print(s3.get_object(Bucket="work", Key="copy")["Body"].read())
                gone = s3.delete_objects(Bucket="work", Delete={"Objects": [{"Key": "copy"}, {"Key": "big"}]})
                print(len(gone["Deleted"]))
                """
                    .formatted(url)))
        .isEqualTo("True -3\"\nb'234'\nTrue\nb'0123456789'\n2\n");
  }

  @Test
  void aCompressedObjectComesBackAsItWasStored() {
    grant(KEYS, endpoint + "/work");

    assertThat(
            run(
                """
                s3 = client("%s")
                packed = gzip.compress("text".encode("utf-16") * 1000)
                s3.put_object(Bucket="work", Key="z", Body=packed, ContentEncoding="gzip",
                              ContentType="text/plain; charset=utf-16")
                back = io.BytesIO()
                s3.download_fileobj("work", "z", back)
                print(back.getvalue() == packed)
                """
                    .formatted(endpoint)))
        .isEqualTo("True\n");
  }

  @Test
  void anotherServiceGetsASignatureOfTheWholeBody() {
    session.grant(Credential.aws("S3", "iam", KEYS).scope("POST " + endpoint).build());
    run("iam = boto3.Session().client('iam', 'us-east-1', endpoint_url='" + endpoint + "')");
    assertThat(run("print(iam.list_users()['ResponseMetadata']['HTTPStatusCode'])"))
        .isEqualTo("200\n");

    String curl =
        "curl -sS --aws-sigv4 aws:amz:us-east-1:iam -u $AWS_ACCESS_KEY_ID:$AWS_SECRET_ACCESS_KEY "
            + endpoint;
    String list = " -d 'Action=ListUsers&Version=2010-05-08'";
    for (String way :
        List.of(" --http2", " --http1.1 -H Expect:100-continue -H Transfer-Encoding:chunked")) {
      assertThat(session.exec(curl + way + list).stdout()).contains("<ListUsersResult");
    }
    assertThat(session.exec("head -c 17M /dev/zero | " + curl + " --data-binary @-").denials())
        .map(Denial::message)
        .singleElement()
        .asString()
        .contains("16 MiB");

    session.grant(
        Credential.aws("S3", "iam", Secret.of(S3Server.KEY_ID + ":wrong")).scope(endpoint).build());
    assertThat(session.exec(curl + list).stdout()).contains("SignatureDoesNotMatch");
  }

  @Test
  void theServerRefusesAWrongKeyAndTheStandInItself() {
    grant(Secret.of(S3Server.KEY_ID + ":wrong"), endpoint);
    String list = "client('" + endpoint + "').list_objects_v2(Bucket='work')";
    assertThat(session.runCode(list).error().toString()).contains("SignatureDoesNotMatch");

    session.setAllowlist(List.of(endpoint));
    String unsigned = "curl -sS --aws-sigv4 aws:amz:us-east-1:s3 -u other:$AWS_SECRET_ACCESS_KEY ";
    assertThat(session.exec(unsigned + endpoint + "/work").stdout()).contains("InvalidAccessKeyId");
    session.setAllowlist(List.of());
  }

  @Test
  void aRequestReachesNothingOutsideTheScope() {
    grant(KEYS, "GET,PUT,POST " + endpoint + "/work");
    run("s3 = client('" + endpoint + "')");

    denied("s3.get_object(Bucket='private', Key='salaries')", Reason.OUT_OF_SCOPE);
    assertThat(
            denied(
                "s3.copy_object(Bucket='work', Key='x', CopySource='private/salaries')",
                Reason.OUT_OF_SCOPE))
        .contains("copies from", "private/salaries");
    denied(
        "s3.delete_objects(Bucket='work', Delete={'Objects': [{'Key': 'x'}]})",
        Reason.OUT_OF_SCOPE);
    String presigned = "s3.generate_presigned_url('get_object', {'Bucket': 'work', 'Key': 'x'})";
    assertThat(denied("urllib.request.urlopen(" + presigned + ")", Reason.UNSIGNABLE))
        .contains("presigned URL");
  }
}
