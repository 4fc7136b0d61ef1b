/** Does what Mozilla's reviewers do: builds the extension from its source archive, and compares. */

import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { delimiter, dirname, join } from 'node:path';
import { XPI_PATH } from '../build/extension.js';
import { BUILD_SCRIPT } from '../build/source-files.js';
import { unpack, unzip } from '../build/zip.js';
import { run } from '../lib/programs.js';
import { Failure, say } from '../lib/script.js';

/** A date that is a day ahead, and a language with its own order of letters and its own capital I. */
export const ELSEWHERE = { TZ: 'Pacific/Kiritimati', LC_ALL: 'tr_TR.UTF-8' };

/**
 * Throws unless a build from nothing but `source` gives `xpi`.
 * @param {Uint8Array} source
 * @param {Uint8Array} xpi
 * @param {string} node the path of the Node to build with
 */
export async function checkRebuild(source, xpi, node) {
  const folder = mkdtempSync(join(tmpdir(), 'postern rebuild-'));
  try {
    say(`rebuilding the extension from its source archive, with ${node}`);
    await unpack(source, folder);
    const PATH = `${dirname(node)}${delimiter}${process.env.PATH}`;
    await run([node, BUILD_SCRIPT], { cwd: folder, env: { ...ELSEWHERE, PATH } });
    await requireSame(xpi, readFileSync(join(folder, XPI_PATH)));
    say('the rebuilt extension is the same bytes');
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}

/**
 * @param {Uint8Array} released
 * @param {Uint8Array} rebuilt
 */
export async function requireSame(released, rebuilt) {
  if (Buffer.compare(released, rebuilt) === 0) return;
  const [a, b] = [await unzip(released), await unzip(rebuilt)];
  const changed = Object.keys({ ...a, ...b }).filter(
    (name) => !a[name] || !b[name] || Buffer.compare(a[name], b[name]) !== 0,
  );
  throw new Failure(`the rebuilt extension differs in ${changed.join(', ') || 'its packing'}`);
}
