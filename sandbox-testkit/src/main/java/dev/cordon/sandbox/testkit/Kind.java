package dev.cordon.sandbox.testkit;

/** The two things that can be scripted. */
enum Kind {
  COMMAND("onCommand", "command"),
  CODE("onCode", "code");

  final String method;
  final String noun;

  Kind(String method, String noun) {
    this.method = method;
    this.noun = noun;
  }
}
