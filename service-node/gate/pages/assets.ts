/** The scripts and WebAssembly of the challenge page and of `keep.js`, held in memory. */

import { readdir, readFile } from 'node:fs/promises';
import type { OutgoingHttpHeaders } from 'node:http';
import { constants, gzipSync } from 'node:zlib';
import { lazy } from '../../../sdk-ts/common/async.js';
import { GATE_PREFIX } from '../../../sdk-ts/wire/names.js';
import { KEEP_SCRIPT } from './keep-status.js';

export interface Assets {
  /** The path of the page's script. */
  script: string;
  /** The challenge page's, by path. */
  files: ReadonlyMap<string, Resource>;
  /** `keep.js`, and what it may load besides the challenge page's WebAssembly. */
  keepFiles: ReadonlyMap<string, Resource>;
}

const FOLDER = new URL('../../../page/', import.meta.url);
const PREFIX = `${GATE_PREFIX}assets/`;
/** Each file's name holds a hash of its content. */
const FOR_EVER = 'public, max-age=31536000, immutable';
/** The address of `keep.js` is fixed, and it names files that an upgrade replaces. */
const FOR_AN_HOUR = 'public, max-age=3600';
const SCRIPT = 'text/javascript; charset=utf-8';

export const loadAssets = lazy(async (): Promise<Assets> => {
  const files = await filesIn(FOLDER);
  const script = pathOf('challenge', files);
  const keepFiles = await filesIn(new URL('keep-solver/', FOLDER), files);
  const paths = { solver: pathOf('solver', keepFiles), worker: pathOf('worker', keepFiles) };
  const stub = await readFile(new URL('keep/keep.js', FOLDER), 'utf8');
  const body = Buffer.from(stub.replace('POSTERN_FILES', `(${JSON.stringify(paths)})`));
  const headers = { 'content-type': SCRIPT, 'cache-control': FOR_AN_HOUR };
  return { script, files, keepFiles: keepFiles.set(KEEP_SCRIPT, new Resource(body, headers)) };
});

async function filesIn(folder: URL, known?: Assets['files']): Promise<Map<string, Resource>> {
  const files = new Map<string, Resource>();
  for (const entry of await readdir(folder, { withFileTypes: true })) {
    const { name } = entry;
    if (entry.isDirectory() || known?.has(PREFIX + name)) continue;
    const type = name.endsWith('.wasm') ? 'application/wasm' : SCRIPT;
    const headers = { 'content-type': type, 'cache-control': FOR_EVER };
    files.set(PREFIX + name, new Resource(await readFile(new URL(name, folder)), headers));
  }
  return files;
}

function pathOf(bundle: string, files: Assets['files']): string {
  const path = [...files.keys()].find(
    (it) => it.startsWith(`${PREFIX}${bundle}.`) && it.endsWith('.js'),
  );
  if (path === undefined) throw new Error(`the ${bundle} script is missing: run npm run build`);
  return path;
}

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
