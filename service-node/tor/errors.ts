export type TorErrorCode =
  /** A program that comes with tor is not on PATH. */
  | 'tor_missing'
  /** A tor process ended before it was asked to. */
  | 'tor_exited'
  /** The caller gave a setting or a command that cannot be passed on safely. */
  | 'tor_bad_input'
  /** Tor understood a command and refused it. */
  | 'tor_refused'
  /** The other end is not a tor control port, or not the tor that wrote the cookie. */
  | 'tor_protocol'
  /** The control connection could not be made, or has ended. */
  | 'tor_disconnected'
  /** Tor did not answer, or did not become ready, in time. */
  | 'tor_timeout';

export class TorError extends Error {
  override readonly name = 'TorError';

  constructor(
    readonly code: TorErrorCode,
    message: string,
    /** The reply's three-digit status, when tor refused a command. */
    readonly status?: number,
  ) {
    super(message);
  }
}
