package dev.cordon.sandbox.cli;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.sun.net.httpserver.HttpServer;
import dev.cordon.sandbox.conformance.internal.Availability;
import dev.cordon.sandbox.conformance.internal.WebCanary;
import dev.cordon.sandbox.core.PolicyFile;
import dev.cordon.sandbox.core.Sandboxes;
import dev.cordon.sandbox.gvisor.Gvisor;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.NetworkInterface;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Assumptions;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/**
 * {@code --learn-public}, in a JVM whose network namespace has only loopback. There, one public and
 * one private address are routed to the test's own server, and a file stands in for DNS.
 */
@Tag("gvisor")
class LearnPublicTest {
  private static final String PUBLIC = "93.184.215.14";
  private static final String PRIVATE = "10.1.2.3";

  @Test
  void itLearnsPublicHostsByNameAndNothingInside(@TempDir Path folder) throws Exception {
    Availability.require(Sandboxes.builder(Gvisor.local()).build());
    Assumptions.assumeTrue(
        "root".equals(System.getProperty("user.name")) || "true".equals(System.getenv("CI")),
        "Only root can make the namespace");
    Files.writeString(
        folder.resolve("hosts"), PUBLIC + " news.example.com\n" + PRIVATE + " wiki.example.com\n");
    String routes =
        "PATH=$PATH:/usr/sbin; ip link set lo up; for a in %s %s; do ip route add local $a dev lo; done; exec \"$@\""
            .formatted(PUBLIC, PRIVATE);
    List<String> command = new ArrayList<>(List.of("unshare", "--net", "sh", "-ec", routes, "sh"));
    command.addAll(ChildCordon.java(LearnPublicTest.class, "-Djdk.net.hosts.file=hosts"));
    command.addAll(List.of("run", "--learn=learned.yaml", "--learn-public", "curl", "-s"));
    command.addAll(List.of("http://news.example.com/today", "http://wiki.example.com/pay"));
    Process child =
        new ProcessBuilder(command).directory(folder.toFile()).redirectErrorStream(true).start();
    child.getOutputStream().close();
    String printed = new String(child.getInputStream().readAllBytes(), UTF_8);

    assertThat(child.waitFor()).as(printed).isZero();
    assertThat(printed).contains("served /today").doesNotContain("served /pay");
    Path learned = folder.resolve("learned.yaml");
    assertThat(PolicyFile.read(learned).agent("a").build().allowlist())
        .containsExactly("GET http://news.example.com/today");
    assertThat(learned).content().containsPattern("# Denied \\(ADDRESS_REFUSED\\).*wiki.example");
  }

  public static void main(String[] arguments) throws IOException {
    assertThat(NetworkInterface.networkInterfaces().map(NetworkInterface::getName))
        .containsExactly("lo");
    HttpServer server = HttpServer.create(new InetSocketAddress(80), 0);
    server.createContext(
        "/", exchange -> WebCanary.reply(exchange, 200, "served " + exchange.getRequestURI()));
    server.start();
    Cordon.main(arguments);
  }
}
