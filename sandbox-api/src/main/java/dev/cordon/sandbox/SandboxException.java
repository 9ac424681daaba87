package dev.cordon.sandbox;

import org.jspecify.annotations.Nullable;

/** Cordon could not do what was asked. The message says why, and what to do about it. */
public class SandboxException extends RuntimeException {
  private static final long serialVersionUID = 1L;

  /** The kinds of failure. May gain constants. */
  public enum Code {
    /** A value given to Cordon, in code or in a policy file, is not valid. */
    INVALID_ARGUMENT(false),
    /** The backend is not set up, or is set up in a way that Cordon refuses. */
    BACKEND_UNAVAILABLE(false),
    /** The backend cannot enforce a part of the spec, or cannot do what the call asks. */
    UNSUPPORTED(false),
    /** The sandbox did not start. */
    START_FAILED(true),
    /** More was asked for than the ceiling allows. */
    EXCEEDS_CEILING(false),
    /** A quota is used up for now. */
    QUOTA_EXCEEDED(true),
    /** The kill switch is on, or the provider is draining or closed. */
    HALTED(false),
    /** The session is over. */
    SESSION_ENDED(false),
    /** The calling thread was interrupted. Its interrupt flag is set again. */
    INTERRUPTED(false),
    /** A file, folder or grant does not exist. */
    NOT_FOUND(false),
    /** The workload may not touch that file. */
    PERMISSION_DENIED(false),
    /** A limit leaves no room for the call. */
    LIMIT_EXCEEDED(false),
    /** A file or stream could not be read or written for another reason. */
    IO_FAILED(false),
    /** A secret source could not supply a secret. */
    SOURCE_FAILED(true),
    /** The backend did not accept the application's key, or that key may not do this. */
    UNAUTHORIZED(false),
    /** The hosting account has to be paid first. */
    PAYMENT_REQUIRED(false),
    /** The image or template does not exist, cannot be fetched, or is damaged. */
    IMAGE_UNAVAILABLE(false),
    /** The backend asks for fewer requests, or for fewer sandboxes at once. */
    RATE_LIMITED(true),
    /** The backend has no room for the sandbox now. */
    NO_CAPACITY(true),
    /** The backend could not be reached, reported a fault, or sent what makes no sense. */
    BACKEND_FAILED(true),
    /** The backend did not answer in time. */
    BACKEND_TIMEOUT(true),
    /** The session is paused. */
    PAUSED(false),
    /** A snapshot is missing, damaged or expired, or does not fit its key, spec or backend. */
    BAD_SNAPSHOT(false),
    /** The store could not be reached, is full, or reported a fault. */
    STORE_UNAVAILABLE(true),
    /** Another session holds the workspace, and has not let go of it in time. */
    WORKSPACE_BUSY(true),
    /** A workspace is damaged, was saved under another key, or is of a newer release. */
    BAD_WORKSPACE(false);

    private final boolean retryable;

    Code(boolean retryable) {
      this.retryable = retryable;
    }
  }

  /** The kind of failure. */
  private final Code code;

  /** Creates an exception. For providers and tests. */
  public SandboxException(Code code, String message) {
    this(code, message, null);
  }

  /** Creates an exception with a cause. For providers and tests. */
  public SandboxException(Code code, String message, @Nullable Throwable cause) {
    super(message, cause);
    this.code = code;
  }

  /** Returns the kind of failure. */
  public Code code() {
    return code;
  }

  /** Returns whether the same call may succeed later, with nothing changed by the caller. */
  public boolean retryable() {
    return code.retryable;
  }

  @Override
  public String getMessage() {
    return String.valueOf(super.getMessage());
  }
}
