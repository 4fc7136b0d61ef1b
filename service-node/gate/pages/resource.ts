/** A response body that is compressed once, however often it is sent. */

import type { OutgoingHttpHeaders } from 'node:http';
import { constants, crc32, gzipSync } from 'node:zlib';

export interface Variant {
  headers: OutgoingHttpHeaders;
  body: Buffer;
}

const ACCEPTS_GZIP = /\bgzip\b(?! *; *q=0(?:\.0*)? *(?:,|$))/i;
/** Deflate's last block, not compressed (RFC 1951, section 3.2.4). */
const LAST_STORED_BLOCK = 1;

export class Resource {
  readonly #body: Buffer;
  readonly #headers: Record<'plain' | 'gzipped', OutgoingHttpHeaders>;
  /** Gzip that is left open, so that a tail can follow. */
  #start: { bytes: Buffer; crc: number } | undefined;
  readonly #last: Partial<Record<'plain' | 'gzipped', Variant & { tail: string }>> = {};

  constructor(body: Buffer, headers: OutgoingHttpHeaders) {
    const plain = { ...headers, vary: 'Accept-Encoding' };
    this.#body = body;
    this.#headers = { plain, gzipped: { ...plain, 'content-encoding': 'gzip' } };
  }

  /** `tail` is a little text that follows the body, and may differ each time. */
  variantFor(acceptEncoding: string | string[] | undefined, tail = ''): Variant {
    const form = ACCEPTS_GZIP.test(`${acceptEncoding}`) ? 'gzipped' : 'plain';
    const last = this.#last[form];
    if (last?.tail === tail) return last;
    const end = Buffer.from(tail);
    const body = form === 'plain' ? Buffer.concat([this.#body, end]) : this.#gzipWith(end);
    this.#last[form] = { headers: this.#headers[form], body, tail };
    return this.#last[form];
  }

  #gzipWith(end: Buffer): Buffer {
    const options = { level: constants.Z_BEST_COMPRESSION, finishFlush: constants.Z_SYNC_FLUSH };
    this.#start ??= { bytes: gzipSync(this.#body, options), crc: crc32(this.#body) };
    const [head, trailer] = [Buffer.of(LAST_STORED_BLOCK, 0, 0, 0, 0), Buffer.alloc(8)];
    head.writeUInt16LE(end.length, 1);
    head.writeUInt16LE(end.length ^ 0xffff, 3);
    // For an empty buffer, some versions of Node forget the checksum so far.
    trailer.writeUInt32LE(end.length === 0 ? this.#start.crc : crc32(end, this.#start.crc));
    trailer.writeUInt32LE(this.#body.length + end.length, 4);
    return Buffer.concat([this.#start.bytes, head, end, trailer]);
  }
}
