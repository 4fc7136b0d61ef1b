/** What the three kinds of directory have in common. */

import type { PosternError } from '../errors.js';
import type { Bytes } from '../wire/bytes.js';
import type { PartKind } from '../wire/directory.js';
import type { DirectoryClient } from './directory-client.js';
import type { ServerReport } from './result.js';

export interface Connector {
  /** A new client, with a connection of its own. */
  connect(origin: URL, hidden?: string): DirectoryClient;
  /** Unix seconds. */
  clock(): number;
}

/**
 * An answer that has not been decoded. Call it exactly once: that also erases its secrets.
 * Where servers disagree, `isSigned` picks the record to believe.
 */
export type UndecodedAnswer = (isSigned: (record: Uint8Array) => boolean) => DecodedAnswer;

export interface DecodedAnswer {
  record?: Uint8Array | undefined;
  /** Why the lack of a record means nothing. */
  flaw?: string;
  servers?: ServerReport[];
}

/** One server that takes uploads. A descriptor is given as text. */
export type Uploader = (kind: PartKind, body: Bytes) => Promise<Refusal | undefined>;

export interface Refusal {
  code: string | undefined;
  /** With `not-continued`, the commitments that are held. */
  content: Uint8Array;
  error: PosternError;
}
