import type { OutgoingHttpHeaders } from 'node:http';
import { constants, gzipSync } from 'node:zlib';

interface Variant {
  headers: OutgoingHttpHeaders;
  body: Buffer;
}

/** A fixed response body, compressed once. */
export class Resource {
  readonly #plain: Variant;
  readonly #gzipped: Variant;

  constructor(body: Buffer, headers: OutgoingHttpHeaders) {
    const shared = { ...headers, vary: 'Accept-Encoding' };
    const gzipped = gzipSync(body, { level: constants.Z_BEST_COMPRESSION });
    this.#plain = { headers: shared, body };
    this.#gzipped = { headers: { ...shared, 'content-encoding': 'gzip' }, body: gzipped };
  }

  variantFor(acceptEncoding: string | string[] | undefined): Variant {
    const accepted = /\bgzip\b(?! *; *q=0(?:\.0*)? *(?:,|$))/i.test(`${acceptEncoding}`);
    return accepted ? this.#gzipped : this.#plain;
  }
}
