/** Why a call failed. Codes are stable; messages are for people and may change. */
export type ErrorCode =
  | 'invalid-argument'
  | 'needs-proxy'
  | 'network'
  | 'no-gate'
  | 'malformed'
  | 'foreign-challenge'
  | 'too-many-keys'
  | 'no-current-key'
  | 'bad-proof'
  | 'cannot-solve'
  | 'too-expensive'
  | 'issuance-refused'
  | 'token-refused'
  | 'spend-limit'
  | 'storage'
  | 'invalid-address'
  | 'needs-webassembly'
  | 'directory-refused'
  | 'key-contradicted'
  | 'key-unconfirmed'
  | 'attestation-failed'
  | 'no-route';

export class PosternError extends Error {
  override readonly name = 'PosternError';
  readonly code: ErrorCode;

  constructor(code: ErrorCode, message: string, options?: ErrorOptions) {
    super(message, options);
    this.code = code;
  }
}

export function hasCode(error: unknown, ...codes: ErrorCode[]): boolean {
  return error instanceof PosternError && codes.includes(error.code);
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** For what a stranger sent. */
export function malformed(message: string): PosternError {
  return new PosternError('malformed', message);
}

/** For what our own caller gave. */
export function invalid(message: string): PosternError {
  return new PosternError('invalid-argument', message);
}
