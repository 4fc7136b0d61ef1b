/** Every way in which a directory says no. The code travels in `Directory-Refusal`. */

const STATUSES = {
  invalid: 400,
  expired: 400,
  'too-far-ahead': 400,
  'query-length': 400,
  'query-range': 400,
  undecryptable: 400,
  'work-needed': 403,
  'work-invalid': 403,
  'not-found': 404,
  'wrong-method': 405,
  'too-slow': 408,
  'old-revision': 409,
  'not-continued': 409,
  gone: 410,
  'too-large': 413,
  'wrong-member': 421,
  failed: 500,
  busy: 503,
  unavailable: 503,
  full: 507,
} as const;

export class DirectoryRefusal extends Error {
  readonly code: keyof typeof STATUSES;
  readonly status: number;
  /** What the client gets in place of the message. */
  readonly content: { type: string; body: Uint8Array | string } | undefined;

  /** `message` goes to the client, so it holds nothing about this host. */
  constructor(
    code: DirectoryRefusal['code'],
    message: string,
    content?: DirectoryRefusal['content'],
  ) {
    super(message);
    this.code = code;
    this.status = STATUSES[code];
    this.content = content;
  }
}
