package dev.cordon.sandbox;

/** The things that Cordon caps. {@link Limits} has the values. May gain constants. */
public enum Limit {
  MEMORY,
  CPU,
  DISK,
  PROCESSES,
  BANDWIDTH,
  CONNECTIONS,
  DNS_QUESTIONS,
  OUTPUT,
  AUDIT,
  COMMAND_TIMEOUT,
  LIFETIME,
  IDLE,
  FUNCTION_RATE,
  FUNCTION_CONCURRENCY,
  FUNCTION_PAYLOAD
}
