/** The challenge page's script and WebAssembly, held in memory. */

import { readdir, readFile } from 'node:fs/promises';
import type { OutgoingHttpHeaders } from 'node:http';
import { constants, gzipSync } from 'node:zlib';
import { lazy } from '../../../sdk-ts/common/async.js';
import { GATE_PREFIX } from '../../../sdk-ts/wire/names.js';

export interface Assets {
  /** The path of the page's script. */
  script: string;
  /** By path. */
  files: ReadonlyMap<string, Resource>;
}

const FOLDER = new URL('../../../page/', import.meta.url);
const PREFIX = `${GATE_PREFIX}assets/`;
/** Each file's name holds a hash of its content. */
const FOR_EVER = 'public, max-age=31536000, immutable';

export const loadAssets = lazy(async (): Promise<Assets> => {
  const files = new Map<string, Resource>();
  for (const name of await readdir(FOLDER)) {
    const type = name.endsWith('.wasm') ? 'application/wasm' : 'text/javascript; charset=utf-8';
    const headers = { 'content-type': type, 'cache-control': FOR_EVER };
    files.set(PREFIX + name, new Resource(await readFile(new URL(name, FOLDER)), headers));
  }
  const script = [...files.keys()].find((path) => path.startsWith(`${PREFIX}challenge.`));
  if (script === undefined)
    throw new Error("the challenge page's script is missing: run npm run build");
  return { script, files };
});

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
