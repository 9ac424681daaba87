package dev.cordon.sandbox.core.internal.egress;

import dev.cordon.sandbox.AuditEvent;
import dev.cordon.sandbox.Denial.Reason;
import dev.cordon.sandbox.Limit;
import dev.cordon.sandbox.core.internal.audit.Details;
import dev.cordon.sandbox.core.internal.audit.Keys;
import dev.cordon.sandbox.core.internal.time.RateLimit;
import dev.cordon.sandbox.core.internal.time.Scheduler;
import dev.cordon.sandbox.internal.Host;
import dev.cordon.sandbox.internal.Text;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufUtil;
import io.netty.buffer.Unpooled;
import io.netty.channel.AddressedEnvelope;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.embedded.EmbeddedChannel;
import io.netty.channel.socket.DatagramPacket;
import io.netty.handler.codec.dns.DatagramDnsQueryDecoder;
import io.netty.handler.codec.dns.DatagramDnsResponse;
import io.netty.handler.codec.dns.DatagramDnsResponseEncoder;
import io.netty.handler.codec.dns.DefaultDnsQuestion;
import io.netty.handler.codec.dns.DefaultDnsRawRecord;
import io.netty.handler.codec.dns.DnsOpCode;
import io.netty.handler.codec.dns.DnsQuery;
import io.netty.handler.codec.dns.DnsRawRecord;
import io.netty.handler.codec.dns.DnsRecord;
import io.netty.handler.codec.dns.DnsRecordType;
import io.netty.handler.codec.dns.DnsResponse;
import io.netty.handler.codec.dns.DnsResponseCode;
import io.netty.handler.codec.dns.DnsSection;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.Semaphore;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Answers a sandbox's DNS questions from its policy alone. It has no way to ask anyone else. */
final class NameServer {
  private static final InetSocketAddress NOWHERE =
      new InetSocketAddress(InetAddress.getLoopbackAddress(), 53);
  private static final int TTL_SECONDS = 30;
  private static final int HTTPS_RECORD = 65;
  // As many as the supervisor passes on at once, so that the default rate refuses none.
  private static final int MOST_WAITING = 64;
  // For each kind of address, and the record that browsers ask for beside them.
  private static final int QUESTIONS_A_LOOKUP = 3;

  private final Authorizer authorizer;
  private final Askable askable;
  private final VirtualAddresses addresses;
  private final EgressAudit audit;
  private final Semaphore questionsWaiting;
  private final Scheduler clock;
  private final RateLimit rate;

  NameServer(Egress egress, VirtualAddresses addresses, int questionsASecond) {
    this.authorizer = egress.authorizer;
    this.askable = egress.askable;
    this.addresses = addresses;
    this.audit = egress.audit;
    this.clock = egress.scheduler;
    // A low rate is meant to be felt, so it lets few wait, and the lowest none.
    this.questionsWaiting = new Semaphore(Math.min(questionsASecond / 3, MOST_WAITING));
    this.rate = new RateLimit(egress.scheduler, questionsASecond, Math.max(questionsASecond, 2));
  }

  /** Takes back a lookup that led to a connection, since many clients look up before each one. */
  void connected() {
    rate.borrow(-QUESTIONS_A_LOOKUP);
  }

  /** Answers at once, or over the rate after a short wait, or else that it may be tried again. */
  void answer(byte[] packet, Consumer<byte[]> reply) {
    int id = packet.length < 2 ? 0 : ByteBuffer.wrap(packet).getShort() & 0xffff;
    pace(withinRate -> reply.accept(encode(answer(id, decode(packet), withinRate))));
  }

  /** Does the same for a runtime that speaks no DNS. The reply is an address, or no bytes. */
  void lookUp(String name, Consumer<byte[]> reply) {
    pace(
        withinRate -> {
          DnsResponse response = answer(0, questionAbout(name), withinRate);
          DnsRawRecord address = response.recordAt(DnsSection.ANSWER);
          reply.accept(address == null ? new byte[0] : ByteBufUtil.getBytes(address.content()));
        });
  }

  private static @Nullable DnsRecord questionAbout(String name) {
    try {
      return new DefaultDnsQuestion(name, DnsRecordType.A);
    } catch (IllegalArgumentException e) {
      return null;
    }
  }

  private void pace(Consumer<Boolean> withinRate) {
    Duration wait = Duration.ofNanos(rate.borrow(1));
    if (wait.isZero()) {
      withinRate.accept(true);
    } else if (questionsWaiting.tryAcquire()) {
      clock.after(
          wait,
          () -> {
            questionsWaiting.release();
            withinRate.accept(true);
          });
    } else {
      rate.borrow(-1);
      withinRate.accept(false);
    }
  }

  private DnsResponse answer(int id, @Nullable DnsRecord question, boolean withinRate) {
    DnsResponse response = new DatagramDnsResponse(NOWHERE, NOWHERE, id);
    response.setRecursionDesired(true).setRecursionAvailable(true);
    if (question != null) {
      response.addRecord(DnsSection.QUESTION, question);
    }
    if (!withinRate) {
      audit.overLimit(Limit.DNS_QUESTIONS, "DNS");
      response.setCode(DnsResponseCode.SERVFAIL);
    } else if (question == null) {
      audit.denied(
          AuditEvent.Type.DNS_QUESTION,
          new Refusal(Reason.MALFORMED, "DNS", "A DNS question could not be read."),
          Details.NONE);
      response.setCode(DnsResponseCode.FORMERR);
    } else {
      decide(question, response);
    }
    return response;
  }

  private void decide(DnsRecord question, DnsResponse response) {
    String type = question.type().name();
    try {
      EgressPolicy policy = authorizer.policy();
      Optional<Host> parsed = Host.tryParse(question.name()).filter(Host::isName);
      response.setCode(DnsResponseCode.NXDOMAIN);
      if (parsed.isEmpty()) {
        throw new Refusal(Reason.MALFORMED, "DNS", Text.quote(question.name()) + " is not a host.");
      }
      Host name = parsed.get();
      boolean listed = policy.names(name);
      if (!listed && !askable.names(name)) {
        throw name.toString().endsWith(".arpa")
            ? new Refusal(Reason.NOT_ALLOWED, name, "A sandbox cannot look up " + name + ".")
            : authorizer.unlisted(name);
      }
      response.setCode(DnsResponseCode.NOERROR);
      boolean address = question.type().equals(DnsRecordType.A);
      // Clients ask for these two beside an address, and do without them.
      if (!address
          && !question.type().equals(DnsRecordType.AAAA)
          && question.type().intValue() != HTTPS_RECORD) {
        throw new Refusal(
            Reason.NOT_ALLOWED,
            name,
            "A sandbox can look up addresses only, not the " + type + " records of " + name + ".");
      }
      audit.lookedUp(name, listed, Details.of(Keys.TYPE, type));
      // Again, since the session ends if that cannot be recorded, and takes its rules with it.
      if (!authorizer.policy().names(name) && !askable.names(name)) {
        response.setCode(DnsResponseCode.REFUSED);
      } else if (address) {
        ByteBuf virtual = Unpooled.wrappedBuffer(addresses.addressOf(name, policy).getAddress());
        response.addRecord(
            DnsSection.ANSWER,
            new DefaultDnsRawRecord(question.name(), DnsRecordType.A, TTL_SECONDS, virtual));
      }
    } catch (Refusal refusal) {
      audit.denied(AuditEvent.Type.DNS_QUESTION, refusal, Details.of(Keys.TYPE, type));
    }
  }

  private static @Nullable DnsRecord decode(byte[] packet) {
    EmbeddedChannel codec = Codec.embed(new DatagramDnsQueryDecoder());
    try {
      codec.writeInbound(new DatagramPacket(Unpooled.wrappedBuffer(packet), NOWHERE, NOWHERE));
      DnsQuery query = codec.readInbound();
      boolean plain =
          query.opCode().equals(DnsOpCode.QUERY) && query.count(DnsSection.QUESTION) == 1;
      DnsRecord question = plain ? query.recordAt(DnsSection.QUESTION) : null;
      query.release();
      return question;
    } catch (RuntimeException e) {
      return null;
    } finally {
      codec.finishAndReleaseAll();
    }
  }

  /** Returns no bytes if the question cannot be written back. */
  private static byte[] encode(DnsResponse response) {
    EmbeddedChannel codec =
        Codec.embed(
            new DatagramDnsResponseEncoder() {
              @Override
              protected ByteBuf allocateBuffer(
                  ChannelHandlerContext context,
                  AddressedEnvelope<DnsResponse, InetSocketAddress> message) {
                return Unpooled.buffer(512);
              }
            });
    try {
      codec.writeOutbound(response);
      DatagramPacket packet = codec.readOutbound();
      byte[] bytes = ByteBufUtil.getBytes(packet.content());
      packet.release();
      return bytes;
    } catch (RuntimeException e) {
      return new byte[0];
    } finally {
      codec.finishAndReleaseAll();
    }
  }
}
