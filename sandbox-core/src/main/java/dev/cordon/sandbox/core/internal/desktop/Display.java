package dev.cordon.sandbox.core.internal.desktop;

import dev.cordon.sandbox.core.internal.channel.Message;
import java.io.OutputStream;

/** What carries out a desktop's actions: an X server in the sandbox, or the testkit's stand-in. */
public interface Display {
  /**
   * Does what the request says, as actions.py describes it, and writes the answer.
   *
   * @throws dev.cordon.sandbox.SandboxException if it could not be done
   */
  void perform(Message request, OutputStream answer);
}
