package dev.cordon.sandbox.core.internal.guest;

import dev.cordon.sandbox.core.internal.channel.Kind;
import dev.cordon.sandbox.core.internal.channel.Message;
import dev.cordon.sandbox.core.internal.channel.ProtocolViolation;
import dev.cordon.sandbox.internal.FileTree.Found;
import dev.cordon.sandbox.internal.FileTree.Line;
import dev.cordon.sandbox.internal.FileTree.Query;
import dev.cordon.sandbox.internal.RawText;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;

/** The JVM's side of searching.py. The pattern runs in the sandbox, and at its cost. */
final class Search {
  private static final int FILES_A_CALL = 2000;
  private static final int LONGEST_LINE = 1300;

  private Search() {}

  static Found run(FileWorker worker, List<String> paths, Query query) throws IOException {
    long deadline = System.nanoTime() + query.time().toNanos();
    List<Line> lines = new ArrayList<>();
    long skip = query.skip();
    int left = query.most();
    try {
      // Once even with no files, so that a bad pattern is told.
      for (int at = 0; left > 0 && (at == 0 || at < paths.size()); at += FILES_A_CALL) {
        long millis = (deadline - System.nanoTime()) / 1_000_000 + 1;
        if (millis <= 0) {
          return new Found(lines, true);
        }
        List<String> some = paths.subList(at, Math.min(at + FILES_A_CALL, paths.size()));
        Message reply =
            worker.call(
                request(some, query).with("skip", skip).with("most", left).with("millis", millis));
        for (; reply.is(Kind.ENTRY); reply = worker.reply()) {
          Line line = line(some, reply);
          if (lines.size() >= query.most() * (2L * query.context() + 1)) {
            throw new ProtocolViolation("more lines than a search asked for");
          }
          lines.add(line);
          left -= line.matches() ? 1 : 0;
        }
        skip = reply.count("skip");
      }
      return new Found(lines, false);
    } catch (IOException e) {
      if (System.nanoTime() - deadline < 0 || Thread.currentThread().isInterrupted()) {
        throw e;
      }
      // The worker's own timer has ended it.
      worker.close();
      return new Found(lines, true);
    }
  }

  private static Message request(List<String> paths, Query query) {
    Message request =
        GuestFiles.request(Kind.SEARCH, ".")
            .with("pattern", query.pattern())
            .with("context", query.context());
    paths.forEach(path -> request.with("name", RawText.encode(path)));
    if (query.literal()) {
      request.with("literal", 1);
    }
    return query.ignoreCase() ? request.with("ignoreCase", 1) : request;
  }

  private static Line line(List<String> paths, Message entry) {
    if (entry.bytes("text").length > LONGEST_LINE) {
      throw new ProtocolViolation("a found line that was not cut");
    }
    return new Line(
        paths.get((int) entry.number("file", 0, paths.size() - 1)),
        entry.count("line"),
        entry.text("text"),
        entry.count("match") == 1);
  }
}
