/** The two files in the data folder by which commands find a running gate. */

import { readFile, rename, rm } from 'node:fs/promises';
import { join } from 'node:path';
import * as v from 'valibot';
import { messageOf } from '../../sdk-ts/errors.js';
import { digitsOfSecret, loadSecret } from '../issuer/secret.js';
import { cannotUse } from '../store/cannot-use.js';
import { writePrivateFile } from '../store/private-file.js';

export interface Address {
  host: string;
  port: number;
}

const VERSION = 1;
const Note = v.object({ version: v.literal(VERSION), host: v.string(), port: v.number() });
const Newer = v.object({ version: v.pipe(v.number(), v.gtValue(VERSION)) });

export const secretFileIn = (data: string): string => join(data, 'admin-secret');
const noteFileIn = (data: string): string => join(data, 'admin.json');

/** It is apart from the gate's secret, so that it can be shared or replaced without voiding tokens. */
export async function ensureSecret(data: string): Promise<string> {
  const path = secretFileIn(data);
  await loadSecret(path).catch(cannotUse(`the admin secret ${path}`));
  return readSecret(path);
}

export function readSecret(path: string): Promise<string> {
  return readFile(path, 'utf8')
    .then(digitsOfSecret)
    .catch(cannotUse(`the admin secret ${path}`));
}

/** Resolves to a function that takes the note away, unless another gate has replaced it. */
export async function noteAddress(data: string, address: Address): Promise<() => Promise<void>> {
  const [path, text] = [noteFileIn(data), `${JSON.stringify({ version: VERSION, ...address })}\n`];
  await writePrivateFile(path, text, rename);
  return async () => {
    if ((await readFile(path, 'utf8').catch(() => {})) === text) await rm(path, { force: true });
  };
}

export async function findAddress(data: string): Promise<Address> {
  const path = noteFileIn(data);
  try {
    const note: unknown = JSON.parse(await readFile(path, 'utf8'));
    if (v.is(Newer, note)) throw new Error('it is from a newer Postern');
    if (!v.is(Note, note)) throw new Error('it is damaged');
    return { host: note.host, port: note.port };
  } catch (cause) {
    const message =
      (cause as NodeJS.ErrnoException).code === 'ENOENT'
        ? `no gate is running from ${data}, or it was started without --admin`
        : `cannot use ${path}: ${messageOf(cause)}`;
    throw new Error(message, { cause });
  }
}
