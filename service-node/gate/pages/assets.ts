/** The scripts and WebAssembly of the challenge page and of `keep.js`, held in memory. */

import { readdir, readFile } from 'node:fs/promises';
import { lazy } from '../../../sdk-ts/common/async.js';
import { GATE_PREFIX } from '../../../sdk-ts/wire/names.js';
import { sha256 } from '../../common/hash.js';
import { KEEP_SCRIPT } from './keep-status.js';
import { LANGUAGES } from './languages.js';
import { forScript, type Payload, packScript } from './payload.js';
import { Resource } from './resource.js';
import type { Language } from './wording.js';

export interface Assets {
  /** The path of the challenge page's one file. With `waiting` for `challenge`, it has no solver. */
  scriptFor(language: Language): string;
  /** By path. */
  files: ReadonlyMap<string, Resource>;
}

const FOLDER = new URL('../../../page/', import.meta.url);
const SOLVER = new URL('../../../wasm-core/pkg/solver/solver_bg.wasm', import.meta.url);
const PREFIX = `${GATE_PREFIX}assets/`;
/** For a file whose address holds a hash of its content. */
export const FOR_EVER = 'public, max-age=31536000, immutable';
/** For one whose address is fixed, and which an upgrade changes. */
export const FOR_AN_HOUR = 'public, max-age=3600';
const SCRIPT = 'text/javascript; charset=utf-8';

export const hashOf = (...parts: (string | Uint8Array)[]): string =>
  sha256(...parts).toString('hex', 0, 6);

export const loadAssets = lazy(async (): Promise<Assets> => {
  const files = await keepFiles();
  const text = (name: string): Promise<string> => readFile(new URL(name, FOLDER), 'utf8');
  const [code, worker] = [await text('challenge.js'), await text('worker.js')];
  const wasm = (await readFile(SOLVER)).toString('latin1');
  const hash = hashOf(code, worker, wasm, JSON.stringify([...LANGUAGES]));
  const pathFor = (name: string, { code }: Language): string =>
    `${PREFIX}${name}.${code}.${hash}.js`;

  const names = Array.from(LANGUAGES.values(), ({ code, words }) => [code, words.name] as const);
  const headers = { 'content-type': SCRIPT, 'cache-control': FOR_EVER };
  for (const language of LANGUAGES.values()) {
    const add = (name: string, solver: Pick<Payload, 'wasm' | 'worker'>): void => {
      const script = packScript(code, { language: forScript(language), names, ...solver });
      files.set(pathFor(name, language), new Resource(Buffer.from(script), headers));
    };
    add('challenge', { wasm, worker });
    add('waiting', { wasm: '', worker: '' });
  }
  return { scriptFor: (language) => pathFor('challenge', language), files };
});

async function keepFiles(): Promise<Map<string, Resource>> {
  const folder = new URL('keep-solver/', FOLDER);
  const files = new Map<string, Resource>();
  for (const name of await readdir(folder)) {
    const type = name.endsWith('.wasm') ? 'application/wasm' : SCRIPT;
    const headers = { 'content-type': type, 'cache-control': FOR_EVER };
    files.set(PREFIX + name, new Resource(await readFile(new URL(name, folder)), headers));
  }
  const paths = { solver: pathOf('solver', files), worker: pathOf('worker', files) };
  const stub = await readFile(new URL('keep/keep.js', FOLDER), 'utf8');
  const body = Buffer.from(stub.replace('POSTERN_FILES', `(${JSON.stringify(paths)})`));
  const headers = { 'content-type': SCRIPT, 'cache-control': FOR_AN_HOUR };
  return files.set(KEEP_SCRIPT, new Resource(body, headers));
}

function pathOf(bundle: string, files: Assets['files']): string {
  const path = [...files.keys()].find(
    (it) => it.startsWith(`${PREFIX}${bundle}.`) && it.endsWith('.js'),
  );
  if (path === undefined) throw new Error(`the ${bundle} script is missing: run npm run build`);
  return path;
}
