/** Every way in which a directory says no. The code travels in `Directory-Refusal`. */

import { messageOf } from '../../sdk-ts/errors.js';
import type { Log } from '../common/log.js';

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
  readonly status: number;

  /** `message` goes to the client, so it holds nothing about this host. `content` replaces it. */
  constructor(
    readonly code: keyof typeof STATUSES,
    message: string,
    readonly content?: { type: string; body: Uint8Array | string },
  ) {
    super(message);
    this.status = STATUSES[code];
  }
}

/** For `catch`: tells the operator why a write failed, and the client only that it did. */
export function storeFailure(log: Log): (error: unknown) => never {
  return (error) => {
    log(`cannot write to the store: ${messageOf(error)}`);
    throw new DirectoryRefusal('unavailable', 'the directory cannot keep records at the moment');
  };
}
